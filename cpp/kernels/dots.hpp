// A B as dot products. It needs no transpose and wastes no lanes when C has few columns, but pays
// about a cycle at each element for the sum across lanes.
#pragma once

#include "kernels/lanes.hpp"
#include "kernels/terms.hpp"

namespace mlpcore {
namespace {

template <int Rows, int Columns, class T>
XSIMD_INLINE void dot_block(const Product<T>& p, const T* a, const T* b, T* c) {
    Vec<T> sums[Rows * Columns];
    const auto step = [&](auto combine) {
        // The longer side is the outer loop, so that only the shorter is held in registers.
        MLPCORE_UNROLL
        for (int n = 0; n < Rows * Columns; ++n) {
            const int i = Rows < Columns ? n % Rows : n / Columns;
            const int j = Rows < Columns ? n / Rows : n % Columns;
            combine(sums[i * Columns + j], load(a + i * p.a.row_step),
                    load(b + j * p.b.column_step));
        }
        a += kLanes<T>;
        b += kLanes<T>;
    };
    const T* const end = a + p.size.depth;
    step(StartSum{});
    while (a < end) step(AddToSum{});

    T totals[Rows * Columns + kLanes<T>];
    add_lanes<Rows * Columns>(sums, totals);
    const bool add = p.store == Store::add;
    MLPCORE_UNROLL
    for (int i = 0; i < Rows; ++i, c += p.c.row_step) {
        const T* const row = totals + i * Columns;
        each_element<T, 4>(Columns,
                           [=](auto get, auto put) { put(c, add ? get(c) + get(row) : get(row)); });
    }
}

// The registers hold a block's sums, the vectors of its shorter side and one of the longer. Beyond
// 4 × 4, which needs a load for only every other FMA, there is nothing to gain.
constexpr int dot_rows(int columns, int rows = 4) {
    if (columns == 1) return 8;
    const bool fits = rows * columns + smaller(rows, columns) + 1 <= MLPCORE_REGISTERS;
    return fits ? rows : dot_rows(columns, rows - 1);
}

// `Columns` columns of C from `row` on.
template <int Columns, int Rows = dot_rows(Columns), class T>
XSIMD_INLINE void dot_strip(const Product<T>& p, Index column, Index row = 0) {
    for (; row + Rows <= p.size.rows; row += Rows) {
        dot_block<Rows, Columns>(p, p.a.data + row * p.a.row_step,
                                 p.b.data + column * p.b.column_step,
                                 p.c.data + row * p.c.row_step + column);
    }
    if constexpr (Rows > 1) dot_strip<Columns, (Rows + 1) / 2>(p, column, row);
}

template <class T>
MLPCORE_KERNEL void dots(const Product<T>& given) {
    const Product<T> p = given;  // a copy cannot alias the stores
    Index column = 0;
    for (; column + 4 <= p.size.columns; column += 4) dot_strip<4>(p, column);
    if (p.size.columns - column == 3) dot_strip<3>(p, column);
    if (p.size.columns - column == 2) dot_strip<2>(p, column);
    if (p.size.columns - column == 1) dot_strip<1>(p, column);
}

}  // namespace
}  // namespace mlpcore
