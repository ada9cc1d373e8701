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

// Each case is a loop of its own, which keeps the sums in registers.
template <int Rows, int Vectors, class T>
XSIMD_INLINE void store_block(const Product<T>& p, const Vec<T>* sums, T* c) {
    const auto store_each = [&](auto result) {
        MLPCORE_UNROLL
        for (int i = 0; i < Rows; ++i, c += p.c_stride) {
            MLPCORE_UNROLL
            for (int j = 0; j < Vectors; ++j) {
                store(c + j * kLanes<T>, result(sums[i * Vectors + j], c + j * kLanes<T>));
            }
        }
    };
    const auto rectified = [](Vec<T> sum) { return relu_unit<T>(sum, 1).value; };
    if (p.store == Store::multiply) {
        store_each([](Vec<T> sum, const T* at) { return sum * load(at); });
    } else if (p.store == Store::assign && p.rectify) {
        store_each([=](Vec<T> sum, const T*) { return rectified(sum); });
    } else if (p.store == Store::assign) {
        store_each([](Vec<T> sum, const T*) { return sum; });
    } else if (p.rectify) {
        store_each([=](Vec<T> sum, const T* at) { return rectified(sum + load(at)); });
    } else {
        store_each([](Vec<T> sum, const T* at) { return sum + load(at); });
    }
}

template <int Rows, int Vectors, class T>
XSIMD_INLINE void multiply_block(const Product<T>& p, const T* a, const T* b, T* c) {
    Vec<T> sums[Rows * Vectors];
    const auto step = [&](auto combine) {
        MLPCORE_UNROLL
        for (int n = 0; n < Rows * Vectors; ++n) {
            combine(sums[n], Vec<T>(a[n / Vectors * p.a_row]), load(b + n % Vectors * kLanes<T>));
        }
        a += p.a_depth;
        b += p.b_stride;
    };
    step(StartSum{});
    for (Index k = p.depth - p.ones_last; --k != 0;) step(AddToSum{});
    if (p.ones_last) {
        MLPCORE_UNROLL
        for (int n = 0; n < Rows * Vectors; ++n) sums[n] += load(b + n % Vectors * kLanes<T>);
    }
    store_block<Rows, Vectors>(p, sums, c);
}

// `Rows` rows of C from `column` on, in the widest blocks that fit.
template <int Rows, int Vectors = block_vectors(Rows), class T>
XSIMD_INLINE void multiply_columns(const Product<T>& p, const T* a, T* c, Index column = 0) {
    for (; column + (Vectors - 1) * kLanes<T> < p.columns; column += Vectors * kLanes<T>) {
        multiply_block<Rows, Vectors>(p, a, p.b + column, c + column);
    }
    if constexpr (Vectors > 1) {
        if (column < p.columns) multiply_columns<Rows, Vectors - 1>(p, a, c, column);
    }
}

// As many strips of `Rows` rows as fit from `row` on.
template <int Rows, class T>
MLPCORE_KERNEL void multiply_strips(const Product<T>& given, Index row) {
    const Product<T> p = given;  // a copy cannot alias the stores
    for (; row + Rows <= p.rows; row += Rows) {
        multiply_columns<Rows>(p, p.a + row * p.a_row, p.c + row * p.c_stride);
    }
}

// The last rows, which are at most `Rows`.
template <int Rows, class T>
XSIMD_INLINE void multiply_rest(const Product<T>& p, Index row) {
    if (p.rows - row == Rows) return multiply_strips<Rows>(p, row);
    if constexpr (Rows > 1) multiply_rest<Rows - 1>(p, row);
}

template <int Rows = kBlockRows, class T>
XSIMD_INLINE void multiply_rows(const Product<T>& p) {
    if (p.rows < Rows) return multiply_rest<Rows - 1>(p, 0);
    multiply_strips<Rows>(p, 0);
    multiply_rest<Rows - 1>(p, p.rows / Rows * Rows);
}

// Where A's columns lie far apart, as a wide layer's weights do, each step of the block's loop
// would miss the cache. So a few strips of A are copied side by side first.
constexpr Index kPackedRows = 4 * kBlockRows;

// 64 inputs and a bias, with some room. Deeper slices gain 2% at most, and would not fit the
// panels and masks of the skipping product, which must slice alike.
constexpr Index kMaxDepth = 68;

template <class T>
MLPCORE_KERNEL void multiply_packed(const Product<T>& p) {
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
XSIMD_INLINE void multiply_shallow(const Product<T>& p) {
    const Index a_bytes = p.a_depth * Index{sizeof(T)};
    const bool scattered = p.a_row == 1 && a_bytes % 256 == 0 && a_bytes * p.depth > 24 * 1024;
    if (scattered && p.rows >= kPackedRows && p.depth <= kMaxDepth) return multiply_packed(p);
    // Three vectors would leave strips of six rows with a block too small to hide the latency.
    if (MLPCORE_REGISTERS < 32 && p.columns > 2 * kLanes<T> && p.columns <= 3 * kLanes<T>) {
        return multiply_rows<4>(p);
    }
    multiply_rows(p);
}

// A deep product goes in slices, so that B stays in cache. The slices depend on the depth alone, so
// an element's rounding does not depend on the rows and columns beside it.
template <class T, class Multiply>
MLPCORE_KERNEL void each_slice(const Product<T>& p, Multiply multiply_slice) {
    const Index slices = (p.depth + kMaxDepth - 1) / kMaxDepth;
    const Index shortest = p.depth / slices, longer = p.depth % slices;
    Product<T> part = p;
    for (Index slice = 0, k = 0; slice < slices; ++slice, k += part.depth) {
        const bool last = slice + 1 == slices;
        part.a = p.a + k * p.a_depth;
        part.b = p.b + k * (p.b_transposed ? 1 : p.b_stride);
        part.depth = shortest + (slice < longer);
        part.rectify = p.rectify && last;
        part.ones_last = p.ones_last && last;
        multiply_slice(part);
        part.store = Store::add;
    }
}

template <class T>
MLPCORE_KERNEL void product(const Product<T>& p) {
    // With Store::multiply, C cannot hold both the factors and the sums so far.
    if (p.depth <= kMaxDepth || p.store == Store::multiply) return multiply_shallow(p);
    each_slice(p, [](const Product<T>& slice) { multiply_shallow(slice); });
}

}  // namespace
}  // namespace mlpcore
