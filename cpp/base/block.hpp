#pragma once

#include "base/index.hpp"

namespace mlpcore {

// A run of the flat parameter vector that shares a rate, such as one layer's weights or its biases.
struct Block {
    Index offset, size;
    bool penalised;  // subject to l2 and to weight decay
};

}  // namespace mlpcore
