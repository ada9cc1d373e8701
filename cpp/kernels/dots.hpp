// A Bᵀ as dot products. It wastes no lanes when C has few columns, but pays for a sum across lanes
// at each element.
#pragma once

#include "kernels/simd.hpp"

namespace mlpcore {
namespace {

template <int Rows, int Columns, class T>
XSIMD_INLINE void dot_block(const Product<T>& p, const T* a, const T* b, T* c) {
    const Index a_row = p.a_row, b_stride = p.b_stride, c_stride = p.c_stride;
    Vec<T> sums[Rows * Columns];
    MLPCORE_UNROLL
    for (auto& sum : sums) sum = Vec<T>(0);

    const T* const end = a + p.depth;
    do {
        Vec<T> right[Columns];
        MLPCORE_UNROLL
        for (int j = 0; j < Columns; ++j) right[j] = load(b + j * b_stride);
        MLPCORE_UNROLL
        for (int i = 0; i < Rows; ++i) {
            const Vec<T> left = load(a + i * a_row);
            MLPCORE_UNROLL
            for (int j = 0; j < Columns; ++j) {
                sums[i * Columns + j] = xsimd::fma(left, right[j], sums[i * Columns + j]);
            }
        }
        a += kLanes<T>;
        b += kLanes<T>;
    } while (a < end);

    const bool add = p.store == Store::add;
    MLPCORE_UNROLL
    for (int n = 0; n < Rows * Columns; ++n) {
        T& element = c[n / Columns * c_stride + n % Columns];
        const T sum = xsimd::reduce_add(sums[n]);
        element = add ? element + sum : sum;
    }
}

// 4 × 3 sums, three vectors of B and one of A fill sixteen registers.
template <int Columns, int Rows = (Columns == 1 ? 8 : 4), class T>
XSIMD_INLINE void dot_strip(const Product<T>& p, Index column, Index row = 0) {
    for (; row + Rows <= p.rows; row += Rows) {
        dot_block<Rows, Columns>(p, p.a + row * p.a_row, p.b + column * p.b_stride,
                                 p.c + row * p.c_stride + column);
    }
    if constexpr (Rows > 1) dot_strip<Columns, Rows / 2>(p, column, row);
}

template <class T>
void dots(const Product<T>& p) {
    Index column = 0;
    for (; column + 3 <= p.columns; column += 3) dot_strip<3>(p, column);
    if (p.columns - column == 2) dot_strip<2>(p, column);
    if (p.columns - column == 1) dot_strip<1>(p, column);
}

}  // namespace
}  // namespace mlpcore
