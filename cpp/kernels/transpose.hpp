#pragma once

#include "kernels/lanes.hpp"

namespace mlpcore {
namespace {

// Squares of N vectors. The last square in each direction overlaps the one before it, so nothing
// outside either matrix is touched.
template <Index N, class T, class RowAt>
MLPCORE_KERNEL void transpose_squares(RowAt row_at, Index rows, Index columns, T* to,
                                      Index to_stride) {
    using V = SizedVec<T, N>;
    for (Index next_row = 0; next_row < rows; next_row += N) {
        const Index i = smaller(next_row, rows - N);
        const T* from[N];
        MLPCORE_UNROLL
        for (Index k = 0; k < N; ++k) from[k] = row_at(i + k);
        for (Index next_column = 0; next_column < columns; next_column += N) {
            const Index j = smaller(next_column, columns - N);
            V square[N];
            MLPCORE_UNROLL
            for (Index k = 0; k < N; ++k) square[k] = V::load_unaligned(from[k] + j);
            transpose_square(square);
            T* line = to + j * to_stride + i;
            MLPCORE_UNROLL
            for (Index k = 0; k < N; ++k, line += to_stride) square[k].store_unaligned(line);
        }
    }
}

// With the widest vectors that both sides fill. Only a side of under 16 bytes goes one by one.
template <Index N, class T, class RowAt>
XSIMD_INLINE void transpose_rows(RowAt row_at, Index rows, Index columns, T* to, Index to_stride) {
    if constexpr (N > 1) {
        if constexpr (kHasVec<T, N>) {
            if (rows >= N && columns >= N) {
                return transpose_squares<N>(row_at, rows, columns, to, to_stride);
            }
        }
        transpose_rows<N / 2>(row_at, rows, columns, to, to_stride);
    } else if (rows < columns) {
        for (Index i = 0; i < rows; ++i) {
            const T* const row = row_at(i);
            for (Index j = 0; j < columns; ++j) to[j * to_stride + i] = row[j];
        }
    } else {
        for (Index j = 0; j < columns; ++j) {
            for (Index i = 0; i < rows; ++i) to[j * to_stride + i] = row_at(i)[j];
        }
    }
}

template <class T>
MLPCORE_KERNEL void transpose(const T* from, Index from_stride, const Index* order, Index rows,
                              Index columns, T* to, Index to_stride) {
    if (order != nullptr) {
        const auto chosen = [=](Index i) { return from + order[i] * from_stride; };
        return transpose_rows<kLanes<T>>(chosen, rows, columns, to, to_stride);
    }
    // Between a single contiguous row and a single contiguous column, it is a copy.
    if ((rows == 1 && to_stride == 1) || (columns == 1 && from_stride == 1)) {
        return each_element<T>(rows * columns, [=](auto get, auto put) { put(to, get(from)); });
    }
    const auto in_turn = [=](Index i) { return from + i * from_stride; };
    transpose_rows<kLanes<T>>(in_turn, rows, columns, to, to_stride);
}

}  // namespace
}  // namespace mlpcore
