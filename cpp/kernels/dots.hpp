// A Bᵀ as dot products. It needs no transpose and wastes no lanes when C has few columns, but pays
// about a cycle at each element for the sum across lanes.
#pragma once

#include <type_traits>

#include "kernels/simd.hpp"

namespace mlpcore {
namespace {

// Which lane of two vectors holds the first or second term of lane i of their fold, which adds
// lanes `Gap` apart. Within 16 bytes of floats, neighbours are cheaper to pair. Doubles must not do
// that: xsimd's portable shuffle takes their pattern for a zip.
template <class T, unsigned Gap, bool Second>
struct FoldTerm {
    static constexpr unsigned get(unsigned i, unsigned lanes) {
        if (sizeof(T) == 4 && Gap < 4) return (i & 2 ? lanes : 0) + i / 4 * 4 + i % 2 * 2 + Second;
        return (i & Gap ? lanes + i : i) ^ (Second ? Gap : 0);
    }
};

template <unsigned Gap, class T>
XSIMD_INLINE Vec<T> fold_pair(Vec<T> x, Vec<T> y) {
    using Lane = xsimd::as_unsigned_integer_t<T>;
    constexpr auto first =
        xsimd::make_batch_constant<Lane, FoldTerm<T, Gap, false>, MLPCORE_ARCH>();
    constexpr auto second =
        xsimd::make_batch_constant<Lane, FoldTerm<T, Gap, true>, MLPCORE_ARCH>();
    return xsimd::shuffle(x, y, first) + xsimd::shuffle(x, y, second);
}

// totals[n] = the sum of the lanes of sums[n]. Folding vectors in pairs is quicker than
// adding up each alone, and each total rounds alike whatever the count.
template <int Count, unsigned Gap = 1, class T>
XSIMD_INLINE void add_lanes(Vec<T>* sums, T* totals) {
    if constexpr (Gap == kLanes<T>) {
        MLPCORE_UNROLL
        for (int n = 0; n < Count; ++n) store(totals + n * kLanes<T>, sums[n]);
    } else {
        MLPCORE_UNROLL
        for (int n = 0; n < Count; n += 2) {
            sums[n / 2] = fold_pair<Gap, T>(sums[n], sums[n + 1 < Count ? n + 1 : n]);
        }
        add_lanes<(Count + 1) / 2, 2 * Gap>(sums, totals);
    }
}

template <int Rows, int Columns, class T>
XSIMD_INLINE void dot_block(const Product<T>& p, const T* a, const T* b, T* c) {
    Vec<T> sums[Rows * Columns];
    const auto step = [&](auto combine) {
        // The longer side is the outer loop, so that only the shorter is held in registers.
        MLPCORE_UNROLL
        for (int n = 0; n < Rows * Columns; ++n) {
            const int i = Rows < Columns ? n % Rows : n / Columns;
            const int j = Rows < Columns ? n / Rows : n % Columns;
            combine(sums[i * Columns + j], load(a + i * p.a_row), load(b + j * p.b_stride));
        }
        a += kLanes<T>;
        b += kLanes<T>;
    };
    const T* const end = a + p.depth;
    step(StartSum{});
    while (a < end) step(AddToSum{});

    T totals[Rows * Columns + kLanes<T>];
    add_lanes<Rows * Columns>(sums, totals);
    const bool add = p.store == Store::add;
    using Row = xsimd::make_sized_batch_t<T, Columns>;
    MLPCORE_UNROLL
    for (int i = 0; i < Rows; ++i, c += p.c_stride) {
        const T* const row = totals + i * Columns;
        if constexpr (std::is_void_v<Row>) {
            for (int j = 0; j < Columns; ++j) c[j] = add ? c[j] + row[j] : row[j];
        } else {
            const Row values = Row::load_unaligned(row);
            (add ? Row::load_unaligned(c) + values : values).store_unaligned(c);
        }
    }
}

// `Columns` columns of C from `row` on. 3 × 4 sums, three vectors of A and one of B fill sixteen
// registers.
template <int Columns,
          int Rows = (Columns == 1   ? 8
                      : Columns == 4 ? 3
                                     : 4),
          class T>
XSIMD_INLINE void dot_strip(const Product<T>& p, Index column, Index row = 0) {
    for (; row + Rows <= p.rows; row += Rows) {
        dot_block<Rows, Columns>(p, p.a + row * p.a_row, p.b + column * p.b_stride,
                                 p.c + row * p.c_stride + column);
    }
    if constexpr (Rows > 1) dot_strip<Columns, (Rows + 1) / 2>(p, column, row);
}

template <class T>
void dots(const Product<T>& given) {
    const Product<T> p = given;  // a copy cannot alias the stores
    Index column = 0;
    for (; column + 4 <= p.columns; column += 4) dot_strip<4>(p, column);
    if (p.columns - column == 3) dot_strip<3>(p, column);
    if (p.columns - column == 2) dot_strip<2>(p, column);
    if (p.columns - column == 1) dot_strip<1>(p, column);
}

}  // namespace
}  // namespace mlpcore
