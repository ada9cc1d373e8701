#pragma once

#include "kernels/simd.hpp"

namespace mlpcore {
namespace {

// Square blocks of vectors. The last block in each direction overlaps the one before it, so nothing
// outside either matrix is touched.
template <class T, class RowAt>
XSIMD_INLINE void transpose_rows(RowAt row_at, Index rows, Index columns, T* to, Index to_stride) {
    constexpr Index n = kLanes<T>;
    if (rows < n) {
        for (Index i = 0; i < rows; ++i) {
            const T* const row = row_at(i);
            for (Index j = 0; j < columns; ++j) to[j * to_stride + i] = row[j];
        }
        return;
    }
    for (Index next_row = 0; next_row < rows; next_row += n) {
        const Index i = smaller(next_row, rows - n);
        const T* from[n];
        MLPCORE_UNROLL
        for (Index k = 0; k < n; ++k) from[k] = row_at(i + k);
        if (columns < n) {
            for (Index j = 0; j < columns; ++j) {
                MLPCORE_UNROLL
                for (Index k = 0; k < n; ++k) to[j * to_stride + i + k] = from[k][j];
            }
            continue;
        }
        for (Index next_column = 0; next_column < columns; next_column += n) {
            const Index j = smaller(next_column, columns - n);
            Vec<T> block[n];
            MLPCORE_UNROLL
            for (Index k = 0; k < n; ++k) block[k] = load(from[k] + j);
            xsimd::transpose(block, block + n);
            MLPCORE_UNROLL
            for (Index k = 0; k < n; ++k) store(to + (j + k) * to_stride + i, block[k]);
        }
    }
}

template <class T>
void transpose(const T* from, Index from_stride, const Index* order, Index rows, Index columns,
               T* to, Index to_stride) {
    if (order != nullptr) {
        const auto chosen = [=](Index i) { return from + order[i] * from_stride; };
        return transpose_rows(chosen, rows, columns, to, to_stride);
    }
    // Between a single contiguous row and a single contiguous column, it is a copy.
    const Index copied = rows == 1 && to_stride == 1        ? columns
                         : columns == 1 && from_stride == 1 ? rows
                                                            : 0;
    if (copied >= kLanes<T>) {
        for (Index next = 0; next < copied; next += kLanes<T>) {
            const Index at = smaller(next, copied - kLanes<T>);
            store(to + at, load(from + at));
        }
        return;
    }
    transpose_rows([=](Index i) { return from + i * from_stride; }, rows, columns, to, to_stride);
}

}  // namespace
}  // namespace mlpcore
