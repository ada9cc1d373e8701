#include "kernels/dispatch.hpp"

#include <xsimd/config/xsimd_cpuid.hpp>

namespace mlpcore {

extern const InstructionSet table_sse2, table_avx2, table_avx512, table_neon, table_emulated512;

const InstructionSet* selected_instruction_set = nullptr;

namespace {

struct Choice {
    const char* name;
    const InstructionSet* table;
    bool supported;
};

// In order of preference.
std::vector<Choice> choices() {
    [[maybe_unused]] const auto cpu = xsimd::available_architectures();
    return {
#ifdef MLPCORE_HAS_avx2
        {"avx512", &table_avx512, cpu.avx512dq != 0 && cpu.avx512bw != 0},
        {"avx2", &table_avx2, cpu.fma3_avx2 != 0},
        {"sse2", &table_sse2, true},
#endif
#ifdef MLPCORE_HAS_neon
        {"neon", &table_neon, true},
#endif
#ifdef MLPCORE_HAS_emulated512
        {"emulated512", &table_emulated512, true},
#endif
    };
}

}  // namespace

std::vector<std::string> available_instruction_sets() {
    std::vector<std::string> names;
    for (const Choice& choice : choices()) {
        if (choice.supported) names.emplace_back(choice.name);
    }
    return names;
}

void select_instruction_set(const std::string& name) {
    for (const Choice& choice : choices()) {
        if (choice.supported && name == choice.name) {
            selected_instruction_set = choice.table;
            return;
        }
    }
    throw std::invalid_argument("this CPU has no instruction set called '" + name + "'");
}

}  // namespace mlpcore
