// The matrix product: broadcast one element of A, multiply a row of vectors from B.
#pragma once

#include "kernels/activations.hpp"

namespace mlpcore {
namespace {

// Two FMA units with a latency of 4 need 8 sums in flight. Sixteen registers hold 6 × 2 sums, two
// vectors of B and a broadcast, and that shape needs only 8 loads for its 12 FMAs. Blocks with
// fewer rows take more vectors. Thirty-two registers hold 6 × 4.
constexpr int kBlockRows = 6;

constexpr int block_vectors(int rows) {
    if (MLPCORE_REGISTERS >= 32) return rows >= 3 ? 4 : 8;
    return rows >= 5 ? 2 : rows >= 3 ? 3 : 8 / rows;
}

template <int Rows, int Vectors, class T>
XSIMD_INLINE void multiply_block(const Product<T>& p, const T* a, const T* b, T* c) {
    const Index a_row = p.a_row, a_depth = p.a_depth, b_stride = p.b_stride;
    Vec<T> sums[Rows * Vectors];
    MLPCORE_UNROLL
    for (auto& sum : sums) sum = Vec<T>(0);

    Index k = p.depth;
    do {
        Vec<T> row[Vectors];
        MLPCORE_UNROLL
        for (int j = 0; j < Vectors; ++j) row[j] = load(b + j * kLanes<T>);
        MLPCORE_UNROLL
        for (int i = 0; i < Rows; ++i) {
            const Vec<T> element(a[i * a_row]);
            MLPCORE_UNROLL
            for (int j = 0; j < Vectors; ++j) {
                sums[i * Vectors + j] = xsimd::fma(element, row[j], sums[i * Vectors + j]);
            }
        }
        a += a_depth;
        b += b_stride;
    } while (--k > 0);

    const Index c_stride = p.c_stride;
    const auto place = [=](int n) { return c + n / Vectors * c_stride + n % Vectors * kLanes<T>; };
    if (p.store == Store::add) {
        MLPCORE_UNROLL
        for (int n = 0; n < Rows * Vectors; ++n) sums[n] += load(place(n));
    } else if (p.store == Store::multiply) {
        MLPCORE_UNROLL
        for (int n = 0; n < Rows * Vectors; ++n) sums[n] *= load(place(n));
    }
    if (p.rectify) {
        MLPCORE_UNROLL
        for (auto& sum : sums) sum = relu_unit<T>(sum, 1).value;
    }
    MLPCORE_UNROLL
    for (int n = 0; n < Rows * Vectors; ++n) store(place(n), sums[n]);
}

// `Rows` rows of C from `column` on, in the widest blocks that fit.
template <int Rows, int Vectors = block_vectors(Rows), class T>
void multiply_strip(const Product<T>& p, const T* a, T* c, Index column = 0) {
    for (; column + (Vectors - 1) * kLanes<T> < p.columns; column += Vectors * kLanes<T>) {
        multiply_block<Rows, Vectors>(p, a, p.b + column, c + column);
    }
    if constexpr (Vectors > 1) {
        if (column < p.columns) multiply_strip<Rows, Vectors - 1>(p, a, c, column);
    }
}

template <int Rows = kBlockRows, class T>
XSIMD_INLINE void multiply_rows(const Product<T>& p, Index row = 0) {
    for (; row + Rows <= p.rows; row += Rows) {
        multiply_strip<Rows>(p, p.a + row * p.a_row, p.c + row * p.c_stride);
    }
    if constexpr (Rows > 1) {
        if (row < p.rows) multiply_rows<Rows - 1>(p, row);
    }
}

// Where A's columns lie far apart, as a wide layer's weights do, each step of the block's loop
// would miss the cache. So a few strips of A are copied side by side first.
constexpr Index kPackedRows = 4 * kBlockRows;

// 128 inputs and a bias, with some room. Slices of 200 were up to 15% slower on wide layers.
constexpr Index kMaxDepth = 136;

template <class T>
void multiply_packed(const Product<T>& p) {
    alignas(kCacheLine) T packed[kMaxDepth * kPackedRows];
    Product<T> part = p;
    part.a = packed;
    part.a_depth = kPackedRows;
    for (Index row = 0; row < p.rows; row += kPackedRows) {
        // The last copy starts early, so that it stays inside A.
        const Index first = smaller(row, p.rows - kPackedRows);
        for (Index k = 0; k < p.depth; ++k) {
            const T* from = p.a + k * p.a_depth + first;
            MLPCORE_UNROLL
            for (Index i = 0; i < kPackedRows; i += kLanes<T>) {
                const Index at = smaller(i, kPackedRows - kLanes<T>);
                store(packed + k * kPackedRows + at, load(from + at));
            }
        }
        part.a = packed + (row - first);
        part.c = p.c + row * p.c_stride;
        part.rows = smaller(kPackedRows, p.rows - row);
        multiply_rows(part);
    }
}

template <class T>
void multiply_shallow(const Product<T>& p) {
    const Index a_bytes = p.a_depth * Index{sizeof(T)};
    const bool scattered = p.a_row == 1 && a_bytes % 256 == 0 && a_bytes * p.depth > 24 * 1024;
    if (scattered && p.rows >= kPackedRows && p.depth <= kMaxDepth) return multiply_packed(p);
    multiply_rows(p);
}

// A deep product goes in slices, so that B stays in the L2 cache. The slices depend on the depth
// alone, so an element's rounding does not depend on the rows and columns beside it.
template <class T>
void product(const Product<T>& p) {
    if (p.depth <= kMaxDepth || p.store == Store::multiply) return multiply_shallow(p);
    const Index slices = (p.depth + kMaxDepth - 1) / kMaxDepth;
    const Index step = (p.depth + slices - 1) / slices;
    Product<T> part = p;
    for (Index k = 0; k < p.depth; k += step) {
        part.a = p.a + k * p.a_depth;
        part.b = p.b + k * p.b_stride;
        part.depth = smaller(step, p.depth - k);
        part.rectify = p.rectify && k + step >= p.depth;
        multiply_shallow(part);
        part.store = Store::add;
    }
}

}  // namespace
}  // namespace mlpcore
