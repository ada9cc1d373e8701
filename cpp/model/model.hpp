#pragma once

#include <cstdint>
#include <memory>

#include "base/buffer.hpp"
#include "model/architecture.hpp"

namespace mlpcore {

// An architecture with values for its parameters. It is never changed, so threads share it freely.
template <class T>
struct Model {
    std::shared_ptr<const Architecture<T>> architecture;
    Buffer<T> parameters;
};

// Small random parameters: Glorot's range, or He's before a rectifier.
template <class T>
Buffer<T> initial_parameters(const Architecture<T>& architecture, std::uint64_t seed,
                             std::uint64_t stream);

}  // namespace mlpcore
