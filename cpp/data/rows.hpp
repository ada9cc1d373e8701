#pragma once

#include <exception>
#include <utility>

#include "data/element.hpp"
#include "data/encoding.hpp"
#include "kernels/dispatch.hpp"

namespace mlpcore {

inline constexpr Index kMaxTileRows = 256;

// A stored entry of a sparse table costs about as much as this many cells of a dense one.
inline constexpr double kSparseEntryCost = 12;

// The data hold a value that is not allowed. The caller, who has the names, finds and reports it.
struct BadData : std::exception {
    const char* what() const noexcept override {
        return "the data hold a value that is not allowed";
    }
};

template <class T>
void require_finite(const T* values, Shape shape) {
    if (!kernels<T>().finite(values, shape)) throw BadData();
}

// At most kMaxTileRows rows: those listed in `order`, or without it those from `first` on.
struct RowSet {
    Index first, count;
    const Index* order = nullptr;

    Index operator[](Index i) const { return order != nullptr ? order[i] : first + i; }
    RowSet part(Index from, Index size) const {
        return {first + from, size, order != nullptr ? order + from : nullptr};
    }
};

// Somebody else's table of numbers, read in place.
struct Rows {
    // Writes the chosen rows transposed, one feature every `stride` values.
    template <class T>
    void read(RowSet chosen, T* to, Index stride) const;

    // Calls visit(column, value) for the stored entries of one row of a sparse table.
    template <class Visit>
    void each_entry(Index row, Visit visit) const {
        if (subset != nullptr) row = subset[row];
        for (Index i = row_starts[row]; i < row_starts[row + 1]; ++i) {
            visit(entry_columns[i], entry_values[i]);
        }
    }

    Index width() const {
        return encoding != nullptr ? static_cast<Index>(encoding->features.size()) : columns;
    }
    // Whether each row is an array of T that needs no encoding.
    template <class T>
    bool native() const {
        return encoding == nullptr && native_size == Index{sizeof(T)} &&
               (column_stride == native_size || columns == 1);
    }
    // For such rows: where the stored ones begin, and the elements from one to the next.
    template <class T>
    std::pair<const T*, Index> native_rows(Index first) const {
        return {reinterpret_cast<const T*>(data + first * row_stride),
                row_stride / Index{sizeof(T)}};
    }
    bool sparse() const { return row_starts != nullptr; }

    Index rows = 0, columns = 0;
    const Index* subset = nullptr;  // if given, row i is stored at subset[i]
    const Encoding* encoding = nullptr;

    // A dense table. Strides are in bytes.
    const char* data = nullptr;
    Index row_stride = 0, column_stride = 0;
    ElementReader reader = nullptr;
    Index native_size = 0;  // 4 or 8 for aligned floats in this machine's byte order, or else 0

    // Or compressed sparse rows.
    const Index* row_starts = nullptr;
    const Index* entry_columns = nullptr;
    const double* entry_values = nullptr;
    double relative_cost = 1;  // of visiting the entries, against the dense kernels; at most 1
};

}  // namespace mlpcore
