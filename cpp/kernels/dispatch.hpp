#pragma once

#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "kernels/kernels.hpp"

namespace mlpcore {

// The instruction sets of this build that the CPU can run, the default first.
std::vector<std::string> available_instruction_sets();

// Call it once, before any other use of the kernels.
void select_instruction_set(const std::string& name);

extern const InstructionSet* selected_instruction_set;

// Those that go with it, or null if this build or this CPU has none.
extern const Bfloat16Kernels* bfloat16_kernels;

template <class T>
const Kernels<T>& kernels() {
    if constexpr (std::is_same_v<T, float>) {
        return selected_instruction_set->float32;
    } else {
        return selected_instruction_set->float64;
    }
}

template <class Entry>
const Entry& find(Registry<Entry> registry, const std::string& name) {
    for (Index i = 0; i < registry.size; ++i) {
        if (name == registry.entries[i].name) return registry.entries[i];
    }
    throw std::invalid_argument("no activation or loss is called '" + name + "'");
}

}  // namespace mlpcore
