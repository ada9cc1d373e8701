#include "data/rows.hpp"

#include <algorithm>

namespace mlpcore {
namespace {

template <class T>
void read_sparse(const Rows& rows, RowSet chosen, T* to, Index stride) {
    for (Index j = 0; j < rows.columns; ++j) std::fill_n(to + j * stride, chosen.count, T{0});
    for (Index i = 0; i < chosen.count; ++i) {
        rows.each_entry(chosen[i], [=](Index column, double value) {
            to[column * stride + i] += static_cast<T>(value);
        });
    }
}

template <class T>
void read_native(const Rows& rows, RowSet stored, T* to, Index stride) {
    const auto [from, step] = rows.native_rows<T>(stored.order == nullptr ? stored.first : 0);
    kernels<T>().transpose(from, step, stored.order, stored.count, rows.columns, to, stride);
}

// The columns of some rows of a dense table, as doubles. Neighbouring features often share a column
// or a look-up, so it remembers the last of each.
class ColumnReader {
public:
    ColumnReader(const Rows& rows, RowSet stored) : rows_(rows), count_(stored.count) {
        for (Index i = 0; i < count_; ++i) offsets_[i] = stored[i] * rows.row_stride;
    }

    const double* operator()(Index column) {
        if (column != column_) column < rows_.columns ? read(column) : derive(column);
        column_ = column;
        return cells_;
    }

private:
    void read(Index column) {
        rows_.reader(rows_.data + column * rows_.column_stride, offsets_, count_, cells_);
    }

    void derive(Index column) {
        const Encoding& encoding = *rows_.encoding;
        const auto number = static_cast<std::size_t>(column - rows_.columns);
        if (number < encoding.looked_up.size()) {
            const auto [lookup, place] = encoding.looked_up[number];
            find(encoding.lookups[lookup]);
            for (Index i = 0; i < count_; ++i) cells_[i] = found_[i][place];
            return;
        }
        const Curve& curve = encoding.curves[number - encoding.looked_up.size()];
        read(curve.column);
        for (Index i = 0; i < count_; ++i) cells_[i] = curve(cells_[i]);
    }

    void find(const Lookup& lookup) {
        if (&lookup == lookup_) return;
        lookup_ = &lookup;
        std::int64_t codes[kMaxTileRows];
        std::fill_n(codes, count_, 0);
        for (const Key& key : lookup.keys()) {
            read(key.column);
            for (Index i = 0; i < count_; ++i) codes[i] = codes[i] * Key::kCodes + key(cells_[i]);
        }
        for (Index i = 0; i < count_; ++i) found_[i] = lookup.find(codes[i]);
    }

    const Rows& rows_;
    const Index count_;
    Index column_ = -1;
    const Lookup* lookup_ = nullptr;
    Index offsets_[kMaxTileRows];
    double cells_[kMaxTileRows];
    const float* found_[kMaxTileRows];
};

template <class T>
void read_converted(const Rows& rows, RowSet stored, T* to, Index stride) {
    ColumnReader column(rows, stored);
    if (rows.encoding != nullptr) {
        for (const Feature& feature : rows.encoding->features) {
            rows.encoding->apply(feature, column(feature.column), stored.count, to);
            to += stride;
        }
        return;
    }
    for (Index j = 0; j < rows.columns; ++j, to += stride) {
        const double* cells = column(j);
        for (Index i = 0; i < stored.count; ++i) to[i] = static_cast<T>(cells[i]);
    }
}

}  // namespace

template <class T>
void Rows::read(RowSet chosen, T* to, Index stride) const {
    if (sparse()) return read_sparse(*this, chosen, to, stride);
    Index order[kMaxTileRows];
    if (subset != nullptr) {
        for (Index i = 0; i < chosen.count; ++i) order[i] = subset[chosen[i]];
        chosen.order = order;
    }
    if (native<T>()) return read_native(*this, chosen, to, stride);
    read_converted(*this, chosen, to, stride);
}

template void Rows::read(RowSet, float*, Index) const;
template void Rows::read(RowSet, double*, Index) const;

}  // namespace mlpcore
