// The matrix product: broadcast one element of A, multiply a row of vectors from B.
#pragma once

#include "kernels/activations.hpp"
#include "kernels/terms.hpp"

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
        for (int i = 0; i < Rows; ++i, c += p.c.row_step) {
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
            combine(sums[n], Vec<T>(a[n / Vectors * p.a.row_step]),
                    load(b + n % Vectors * kLanes<T>));
        }
        a += p.a.column_step;
        b += p.b.row_step;
    };
    step(StartSum{});
    for (Index k = p.size.depth - p.ones_last; --k != 0;) step(AddToSum{});
    if (p.ones_last) {
        MLPCORE_UNROLL
        for (int n = 0; n < Rows * Vectors; ++n) sums[n] += load(b + n % Vectors * kLanes<T>);
    }
    store_block<Rows, Vectors>(p, sums, c);
}

// `Rows` rows of C from `column` on, in the widest blocks that fit.
template <int Rows, int Vectors = block_vectors(Rows), class T>
XSIMD_INLINE void multiply_columns(const Product<T>& p, const T* a, T* c, Index column = 0) {
    for (; column + (Vectors - 1) * kLanes<T> < p.size.columns; column += Vectors * kLanes<T>) {
        multiply_block<Rows, Vectors>(p, a, p.b.data + column, c + column);
    }
    if constexpr (Vectors > 1) {
        if (column < p.size.columns) multiply_columns<Rows, Vectors - 1>(p, a, c, column);
    }
}

XSIMD_INLINE void fetch_ahead([[maybe_unused]] Ahead& ahead) {
#if defined(__GNUC__)
    const Index bytes = smaller(ahead.strip_bytes, ahead.end - ahead.next);
    for (Index at = 0; at < bytes; at += kCacheLine) __builtin_prefetch(ahead.next + at, 0, 2);
    ahead.next += bytes;
#endif
}

// As many strips of `Rows` rows as fit from `row` on.
template <int Rows, class T>
MLPCORE_KERNEL void multiply_strips(const Product<T>& given, Index row) {
    const Product<T> p = given;  // a copy cannot alias the stores
    for (; row + Rows <= p.size.rows; row += Rows) {
        if (p.ahead != nullptr) fetch_ahead(*p.ahead);
        multiply_columns<Rows>(p, p.a.data + row * p.a.row_step, p.c.data + row * p.c.row_step);
    }
}

// The last rows, which are at most `Rows`.
template <int Rows, class T>
XSIMD_INLINE void multiply_rest(const Product<T>& p, Index row) {
    if (p.size.rows - row == Rows) return multiply_strips<Rows>(p, row);
    if constexpr (Rows > 1) multiply_rest<Rows - 1>(p, row);
}

template <int Rows = kBlockRows, class T>
XSIMD_INLINE void multiply_rows(const Product<T>& p) {
    if (p.size.rows < Rows) return multiply_rest<Rows - 1>(p, 0);
    multiply_strips<Rows>(p, 0);
    multiply_rest<Rows - 1>(p, p.size.rows / Rows * Rows);
}

// Where A's columns lie far apart, as a wide layer's weights do, each step of the block's loop
// would miss the cache. So a few strips of A are copied side by side first. That pays on
// Zen 3 with blocks of 12 sums. Blocks of 24 hide the misses, and on Zen 5 copying cost 5% to 25%.
constexpr bool kRepaysPacking = MLPCORE_REGISTERS < 32;
constexpr Index kPackedRows = 4 * kBlockRows;

// 64 inputs and a bias, with some room: the skipping product must slice alike, and its masks have
// 64 bits and its panels fill the L1 cache. Slices of 136 and 272 gained 2% at most, on Zen 3 with
// 16 registers and on Zen 5 with 32.
constexpr Index kMaxDepth = 68;

template <class T>
MLPCORE_KERNEL void multiply_packed(const Product<T>& p) {
    alignas(kCacheLine) T packed[kMaxDepth * kPackedRows];
    Product<T> part = p;
    part.a.data = packed;
    part.a.column_step = kPackedRows;
    for (Index row = 0; row < p.size.rows; row += kPackedRows) {
        // The last copy starts early, so that it stays inside A.
        const Index first = smaller(row, p.size.rows - kPackedRows);
        for (Index k = 0; k < p.size.depth; ++k) {
            const T* from = p.a.data + k * p.a.column_step + first;
            MLPCORE_UNROLL
            for (Index i = 0; i < kPackedRows; i += kLanes<T>) {
                const Index at = smaller(i, kPackedRows - kLanes<T>);
                store(packed + k * kPackedRows + at, load(from + at));
            }
        }
        part.a.data = packed + (row - first);
        part.c.data = p.c.data + row * p.c.row_step;
        part.size.rows = smaller(kPackedRows, p.size.rows - row);
        multiply_rows(part);
    }
}

template <class T>
XSIMD_INLINE void multiply_shallow(const Product<T>& p) {
    const Index a_bytes = p.a.column_step * Index{sizeof(T)};
    const bool scattered =
        p.a.row_step == 1 && a_bytes % 256 == 0 && a_bytes * p.size.depth > 24 * 1024;
    if (kRepaysPacking && scattered && p.size.rows >= kPackedRows && p.size.depth <= kMaxDepth)
        return multiply_packed(p);
    // Three vectors would leave strips of six rows with a block too small to hide the latency.
    if (MLPCORE_REGISTERS < 32 && p.size.columns > 2 * kLanes<T> &&
        p.size.columns <= 3 * kLanes<T>) {
        return multiply_rows<4>(p);
    }
    multiply_rows(p);
}

// A deep product goes in slices, so that B stays in cache. The slices depend on the depth alone, so
// an element's rounding does not depend on the rows and columns beside it.
template <class T, class Multiply>
MLPCORE_KERNEL void each_slice(const Product<T>& p, Multiply multiply_slice) {
    const Index slices = (p.size.depth + kMaxDepth - 1) / kMaxDepth;
    const Index shortest = p.size.depth / slices, longer = p.size.depth % slices;
    Product<T> part = p;
    for (Index slice = 0, k = 0; slice < slices; ++slice, k += part.size.depth) {
        const bool last = slice + 1 == slices;
        part.a.data = p.a.data + k * p.a.column_step;
        part.b.data = p.b.data + k * p.b.row_step;
        part.size.depth = shortest + (slice < longer);
        part.rectify = p.rectify && last;
        part.ones_last = p.ones_last && last;
        multiply_slice(part);
        part.store = Store::add;
    }
}

template <class T>
MLPCORE_KERNEL void product(const Product<T>& p) {
    // With Store::multiply, C cannot hold both the factors and the sums so far.
    if (p.size.depth <= kMaxDepth || p.store == Store::multiply) return multiply_shallow(p);
    each_slice(p, [](const Product<T>& slice) { multiply_shallow(slice); });
}

}  // namespace
}  // namespace mlpcore
