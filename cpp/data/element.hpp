// Reads the number types that an array may hold, in either byte order and at any alignment.
#pragma once

#include "base/index.hpp"

namespace mlpcore {

// out[i] = the number at base + offsets[i]
using ElementReader = void (*)(const char* base, const Index* offsets, Index count, double* out);

// `kind` is 'f', 'i', 'u' or 'b'. Null if the type is not one of these.
ElementReader element_reader(char kind, Index size, bool swapped);

}  // namespace mlpcore
