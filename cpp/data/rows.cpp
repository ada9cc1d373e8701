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

template <class T>
void read_converted(const Rows& rows, RowSet stored, T* to, Index stride) {
    Index offsets[kMaxTileRows];
    double raw[kMaxTileRows];
    for (Index i = 0; i < stored.count; ++i) offsets[i] = stored[i] * rows.row_stride;
    const Index width = rows.width();
    for (Index j = 0, loaded = -1; j < width; ++j, to += stride) {
        const Feature* feature = rows.encoding ? rows.encoding->features.data() + j : nullptr;
        const Index column = feature ? feature->column : j;
        if (column != loaded) {
            rows.reader(rows.data + column * rows.column_stride, offsets, stored.count, raw);
            loaded = column;
        }
        if (feature) {
            rows.encoding->apply(*feature, raw, stored.count, to);
        } else {
            for (Index i = 0; i < stored.count; ++i) to[i] = static_cast<T>(raw[i]);
        }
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
