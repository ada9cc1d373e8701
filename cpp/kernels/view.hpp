#pragma once

#include "base/index.hpp"

namespace mlpcore {

// A matrix in somebody else's memory. Element (i, j) is data[i * row_step + j * column_step].
// The kernels read these fields but call none of the functions; simd.hpp says why.
template <class T>
struct View {
    T* data;
    Index row_step, column_step = 1;

    T* row(Index i) const { return data + i * row_step; }
    View from_row(Index i) const { return {row(i), row_step, column_step}; }
    View from_column(Index j) const { return {data + j * column_step, row_step, column_step}; }
    View transposed() const { return {data, column_step, row_step}; }
    operator View<const T>() const { return {data, row_step, column_step}; }
};

// A row-major matrix.
template <class T>
View<T> matrix(T* data, Index stride) {
    return {data, stride};
}

// A matrix of one row.
template <class T>
View<T> row_vector(T* data) {
    return {data, 0};
}

}  // namespace mlpcore
