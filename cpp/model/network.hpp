#pragma once

#include "model/layout.hpp"

namespace mlpcore {

// A layout with values for its parameters. It is never changed, so threads share it freely.
template <class T>
struct Network {
    std::shared_ptr<const Layout<T>> layout;
    Buffer<T> parameters;
};

}  // namespace mlpcore
