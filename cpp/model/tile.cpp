#include "model/tile.hpp"

namespace mlpcore {

template <class T>
Tile<T>::Tile(const Blueprint<T>& blueprint, const Rows& inputs, Index rows, Purpose purpose,
              const Context& first_context, Team& team)
    : table(inputs),
      context(first_context),
      team_(team),
      input_units_(blueprint.inputs + 1),
      room_units_(input_units_ + (purpose == Purpose::kValues ? 0 : blueprint.outputs + 1)) {
    large_table_ = costs::repays_fetching_ahead(table.rows * table.row_stride);
    const Index lanes = kernels.lanes;
    const bool values_only = purpose == Purpose::kValues;
    capacity_ = rows <= lanes
                    ? lanes
                    : std::min(round_up(rows, 2 * lanes), costs::tile_rows(blueprint, values_only));
    stride_ = rows <= lanes ? lanes : padded_stride<T>(capacity_);
    by_row_stride_ = padded_stride<T>(blueprint.widest);

    const Index delta_units = values_only ? 0 : blueprint.units;
    const Index value_units = room_units_ + blueprint.units - input_units_;
    const Index packed_units = context.packed != nullptr ? blueprint.packed_units : 0;
    inputs_ = own_room_ = memory_.reserve((value_units + delta_units + packed_units) * stride_ +
                                          capacity_ * by_row_stride_);
    values_ = own_room_ + (room_units_ - input_units_) * stride_;
    deltas_ = own_room_ + value_units * stride_;
    packed_ = deltas(delta_units).data;
    by_row_ = packed(packed_units).data;
    for (const Index unit : blueprint.ones) std::fill_n(values(unit).data, capacity_, T{1});
}

template <class T>
void Tile<T>::clear_tail(T* units, Index count) const {
    const Index lanes = kernels.lanes;
    if ((rows() & (lanes - 1)) == 0) return;
    T* last = units + (rows() & -lanes);
    if (stride_ == lanes) {
        std::fill_n(last, count * lanes, T{0});
        return;
    }
    for (Index unit = 0; unit < count; ++unit) std::fill_n(last + unit * stride_, lanes, T{0});
}

template <class T>
void Tile<T>::read(const Rows& other, T* to) const {
    clear_tail(to, other.width());
    other.read(chosen, to, stride_);
}

template <class T>
void Tile<T>::read_inputs(bool check) {
    const Index width = table.width();
    clear_tail(inputs_, width);
    if (inputs_ != own_room_) std::fill_n(values(width).data, capacity_, T{1});
    spread(rows(), costs::kReadingWork * rows() * width, [&](Span part) {
        table.read(chosen.part(part.first, part.count), inputs_ + part.first, stride_);
        if (check) require_finite(inputs_ + part.first, {width, part.count, stride_});
    });
}

template <class T>
void Tile<T>::multiply_and_fetch(void (*multiply)(const Product<T>&), Product<T> product,
                                 Span next) const {
    const Index first = chosen.first + next.first, step = table.row_stride;
    const bool in_order = chosen.order == nullptr && table.subset == nullptr &&
                          step == table.columns * Index{sizeof(T)};
    if (!in_order || !table.native<T>() || first >= table.rows || shared_ || inputs_ != own_room_)
        return multiply(product);
    const Index bytes = std::min(next.count, table.rows - first) * step;
    const Index strip_bytes = ceil_div(bytes, costs::strips(product.size.rows, product.size.depth));
    Ahead ahead{table.data + first * step, table.data + first * step + bytes,
                round_up(strip_bytes, kCacheLine)};
    product.ahead = &ahead;
    multiply(product);
}

template <class T>
void Tile<T>::to_by_row(View<T> units, Span span) const {
    write(units.from_row(span.first), span.count, by_row().from_column(span.first));
}

template <class T>
void Tile<T>::from_by_row(Span span, View<T> units) const {
    clear_tail(units.row(span.first), span.count);
    kernels.transpose(by_row_ + span.first, by_row_stride_, nullptr, rows(), span.count,
                      units.row(span.first), stride_);
}

template class Tile<float>;
template class Tile<double>;

}  // namespace mlpcore
