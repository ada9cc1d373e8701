#pragma once

#include <cstddef>

namespace mlpcore {

using Index = std::ptrdiff_t;

inline constexpr Index kCacheLine = 64;

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }

constexpr Index round_up(Index value, Index multiple) {
    return ceil_div(value, multiple) * multiple;
}

// Elements between the rows of a matrix. An odd count of cache lines spreads a column over every
// cache set, where a power of two would crowd it into a few.
template <class T>
constexpr Index padded_stride(Index columns) {
    constexpr Index line = kCacheLine / Index{sizeof(T)};
    return (ceil_div(columns, line) | 1) * line;
}

}  // namespace mlpcore
