#pragma once

#include <map>
#include <stdexcept>
#include <string>

#include "base/buffer.hpp"

namespace mlpcore {

// Everything that changes during training, by name. Directions and step rules keep their memory
// here, so one piece of code saves and resumes them all.
template <class T>
struct State {
    // Each returns the stored entry, or else makes it. The reference stays valid.
    double& scalar(const std::string& name, double initial = 0) {
        return scalars.try_emplace(name, initial).first->second;
    }

    Buffer<T>& vector(const std::string& name, Index size, T initial = 0) {
        const auto [entry, made] = vectors.try_emplace(name, size, Uninitialised{});
        if (made) entry->second.fill(initial);
        if (entry->second.size() != size) {
            throw std::invalid_argument("the state's '" + name + "' does not fit this network");
        }
        return entry->second;
    }

    std::map<std::string, double> scalars;
    std::map<std::string, Buffer<T>> vectors;
};

}  // namespace mlpcore
