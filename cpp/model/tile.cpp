#include "model/tile.hpp"

namespace mlpcore {
namespace {

// On narrower layers, skipping zeros saves less than it costs to find them.
constexpr Index kSkippingWidth = 64;

// More rows spread the cost of reading the weights and of adding to the gradient, and fewer keep
// the values in cache. Weights that fit the L2 cache are cheap to read again, so the values come
// first.
template <class T>
Index tile_rows(const Architecture<T>& architecture, bool values_only) {
    constexpr Index kBytes = sizeof(T), kHalfL2 = 256 * 1024;
    Index rows = 192;
    if (architecture.parameters * kBytes <= (values_only ? 2 : 1) * kHalfL2) {
        const Index fitting = kHalfL2 / (architecture.units * kBytes) / 16 * 16;
        rows = std::clamp(fitting, 192 / kBytes, (values_only ? 384 : 768) / kBytes);
    }
    // A very wide network gets fewer rows, to keep a tile within about 64 MB.
    const Index affordable = (Index{32} << 20) / (architecture.units * kBytes);
    return round_up(std::clamp<Index>(affordable, 1, rows), 2 * kernels<T>().lanes);
}

// Transposing many inputs for the sake of a few units takes as long as their products. Read in
// place, they leave the lanes to the units, of which there must be some.
template <class T>
bool repays_reading_in_place(const Architecture<T>& architecture, const Rows& inputs) {
    const Layer<T>& first = architecture.layers.front();
    return inputs.native<T>() && inputs.subset == nullptr && !architecture.waves.present &&
           first.inputs >= 128 && first.outputs >= 4 && first.outputs < kSkippingWidth;
}

}  // namespace

template <class T>
Tile<T>::Tile(const Architecture<T>& architecture, const Rows& inputs, Index rows, Purpose purpose,
              Team& team, int slot)
    : architecture_(architecture),
      kernels_(kernels<T>()),
      identity_(kernels_.activations.entries[0]),
      inputs_(inputs),
      team_(team),
      slot_(slot),
      sparse_(inputs.relative_cost < 1 && purpose != kJacobian && !architecture.waves.present),
      in_place_(purpose == kValues && repays_reading_in_place(architecture, inputs)) {
    const Index lanes = kernels_.lanes;
    capacity_ = rows <= lanes ? lanes
                              : std::min(round_up(rows, 2 * lanes),
                                         tile_rows(architecture, purpose == kValues));
    stride_ = rows <= lanes ? lanes : padded_stride<T>(capacity_);
    by_row_stride_ = padded_stride<T>(architecture.widest);

    const Index delta_units =
        purpose == kValues ? 0 : architecture.units + architecture.outputs + 1;
    const bool all_by_row =
        purpose == kGradient || sparse_ || in_place_ || architecture.widest >= kSkippingWidth;
    const Index by_row_rows = all_by_row ? capacity_ : std::min(rows, lanes);
    memory_.reserve((architecture.units + delta_units) * stride_ + by_row_rows * by_row_stride_);
    values_ = memory_.data();
    deltas_ = values(architecture.units);
    by_row_ = deltas(delta_units);
    if (architecture.waves.present) std::fill_n(values(architecture.inputs), capacity_, T{1});
    for (const Layer<T>& layer : architecture.layers) {
        std::fill_n(values(layer.unit + layer.inputs), capacity_, T{1});
    }
}

// Every thread reads all of a layer's inputs from the others' caches, so it needs many units to
// spend them on. And it waits at each layer, so sharing must put many more threads to work.
template <class T>
bool Tile<T>::repays_sharing(const Architecture<T>& architecture, Index rows, Index parts,
                             const Team& team) {
    if (architecture.widest < 256) return false;
    const Index tile = std::clamp(rows / parts, kernels<T>().lanes, kMaxTileRows);
    const double layer_work = architecture.row_work * static_cast<double>(tile) /
                              static_cast<double>(architecture.layers.size());
    return std::min<Index>(team.threads_for(layer_work), architecture.widest / 64) >= 2 * parts;
}

template <class T>
void Tile<T>::clear_tail(T* units, Index count) const {
    const Index lanes = kernels_.lanes;
    if ((chosen_.count & (lanes - 1)) == 0) return;
    T* last = units + (chosen_.count & -lanes);
    if (stride_ == lanes) {
        std::fill_n(last, count * lanes, T{0});
        return;
    }
    for (Index unit = 0; unit < count; ++unit) std::fill_n(last + unit * stride_, lanes, T{0});
}

template <class T>
void Tile<T>::read(const Rows& table, T* to) const {
    clear_tail(to, table.width());
    table.read(chosen_, to, stride_);
}

template <class T>
void Tile<T>::load(RowSet chosen, bool check) {
    chosen_ = chosen;
    if (sparse_ || in_place_) return;
    const Index width = architecture_.inputs;
    clear_tail(values_, width);
    spread(chosen.count, 16 * chosen.count * width, [&](Span rows) {
        inputs_.read(chosen.part(rows.first, rows.count), values_ + rows.first, stride_);
        if (check) require_finite(values_ + rows.first, {width, rows.count, stride_});
    });
}

// Whether to skip the zeros of `count` units in a product with `columns` columns, judging by a
// sample of them.
template <class T>
bool Tile<T>::repays_skipping(const T* units, Index count, Index columns) const {
    constexpr Index kSamples = 128;
    const Index rows = chosen_.count;
    if (columns < kSkippingWidth || count < kSkippingWidth || rows < 32) return false;
    Index zeros = 0;
    for (Index i = 0; i < kSamples; ++i) {
        const Index unit = i * count / kSamples, row = i * 49 % kSamples * rows / kSamples;
        zeros += units[unit * stride_ + row] == 0;
    }
    return 5 * zeros >= 2 * kSamples;
}

// Moves some columns of `by_row_` to those units.
template <class T>
void Tile<T>::store_by_row(Span span, T* units) const {
    T* const to = units + span.first * stride_;
    clear_tail(to, span.count);
    kernels_.transpose(by_row_ + span.first, by_row_stride_, nullptr, chosen_.count, span.count, to,
                       stride_);
}

template <class T>
void Tile<T>::keep_derivatives() {
    if (architecture_.outputs == 1) return;
    const Index size = architecture_.units * stride_;
    std::copy_n(deltas_, size, derivatives_.reserve(size));
}

template <class T>
void Tile<T>::seed(Index output) {
    if (output > 0) std::copy_n(derivatives_.data(), architecture_.units * stride_, deltas_);
    for (Index other = 0; other < architecture_.outputs; ++other) {
        if (other != output) std::fill_n(output_deltas() + other * stride_, capacity_, T{0});
    }
}

template class Tile<float>;
template class Tile<double>;

}  // namespace mlpcore
