#include "model/tile.hpp"

namespace mlpcore {
namespace {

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
      sparse_(inputs.relative_cost < 1 && purpose != kJacobian && !architecture.waves.present) {
    const Index lanes = kernels_.lanes;
    capacity_ = rows <= lanes ? lanes
                              : std::min(round_up(rows, 2 * lanes),
                                         tile_rows(architecture, purpose == kValues));
    stride_ = rows <= lanes ? lanes : padded_stride<T>(capacity_);
    by_row_stride_ = padded_stride<T>(architecture.widest);

    const Index delta_units =
        purpose == kValues ? 0 : architecture.units + architecture.outputs + 1;
    const Index by_row_rows = purpose == kGradient || sparse_ ? capacity_ : std::min(rows, lanes);
    memory_.reserve((architecture.units + delta_units) * stride_ + by_row_rows * by_row_stride_);
    values_ = memory_.data();
    deltas_ = values(architecture.units);
    by_row_ = deltas(delta_units);
    if (architecture.waves.present) std::fill_n(values(architecture.inputs), capacity_, T{1});
    for (const Layer<T>& layer : architecture.layers) {
        std::fill_n(values(layer.unit + layer.inputs), capacity_, T{1});
    }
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
    if (sparse_) return;
    read(inputs_, values_);
    if (check) require_finite(values_, shape(architecture_.inputs));
}

// In pieces of a few milliseconds, so that even a huge layer can be interrupted.
template <class T>
void Tile<T>::multiply(const Product<T>& product) {
    constexpr Index kPiece = Index{1} << 26;
    const Index row_work = product.columns * product.depth;
    if (row_work * product.rows <= kPiece) return kernels_.product(product);
    Product<T> piece = product;
    const Index step = round_up(ceil_div(kPiece, row_work), 24);
    for (Index row = 0; row < product.rows; row += step) {
        piece.a = product.a + row * product.a_row;
        piece.c = product.c + row * product.c_stride;
        piece.rows = std::min(step, product.rows - row);
        kernels_.product(piece);
        team_.pace(slot_, static_cast<double>(kPiece));
    }
}

template <class T>
void Tile<T>::forward_layer(const Layer<T>& layer, const T* weights, bool rectify) {
    multiply({weights, 1, layer.outputs, values(layer.unit), stride_, values(layer.output_unit()),
              stride_, layer.outputs, chosen_.count, layer.inputs + 1, Store::assign, rectify});
}

// The same sums in the same order, with units in the lanes, which a row or two would not fill.
template <class T>
void Tile<T>::forward_by_row(const Layer<T>& layer, const T* weights) {
    kernels_.product({values(layer.unit), 1, stride_, weights, layer.outputs, by_row_,
                      by_row_stride_, chosen_.count, layer.outputs, layer.inputs + 1,
                      Store::assign});
}

template <class T>
void Tile<T>::forward(const T* parameters, bool derivatives, bool logits) {
    logits_ = logits;
    if (architecture_.waves.present) waves_forward(parameters, derivatives);
    const Index rows = chosen_.count;
    for (const Layer<T>& layer : architecture_.layers) {
        const T* weights = parameters + layer.offset;
        const bool sparse = sparse_ && layer.unit == 0;
        const bool few_rows =
            2 * rows <= kernels_.lanes && layer.outputs >= 4 * rows && layer.inputs >= 8;
        T* outputs = values(layer.output_unit());
        const bool rectified = layer.relu && !derivatives && !sparse && !few_rows;
        if (sparse || few_rows) {
            sparse ? sparse_forward(layer, weights) : forward_by_row(layer, weights);
            clear_tail(outputs, layer.outputs);
            kernels_.transpose(by_row_, by_row_stride_, nullptr, rows, layer.outputs, outputs,
                               stride_);
        } else {
            forward_layer(layer, weights, rectified);
        }
        const bool linear = rectified || (logits && &layer == &architecture_.layers.back());
        const Activation<T>& activation = linear ? identity_ : *layer.activation;
        activation.apply(outputs, derivatives ? deltas(layer.output_unit()) : nullptr,
                         shape(layer.outputs), architecture_.slope);
        team_.pace(slot_, static_cast<double>(rows * (layer.inputs + 8) * layer.outputs));
    }
}

// yᵀδ. Whole vectors of columns go through the product, for which δ is transposed at about 2 cycles
// a vector. The others go through dot products, at about 2.5 cycles a weight, and so do all of them
// where that is cheaper.
template <class T>
void Tile<T>::layer_gradient(const Layer<T>& layer, T* gradient, Store store) {
    const Index rows = chosen_.count, height = layer.inputs + 1, lanes = kernels_.lanes;
    const Index whole = rows < height * lanes ? layer.outputs & -lanes : 0;
    const T* inputs = values(layer.unit);
    const T* delta = deltas(layer.output_unit());
    if (whole > 0) {
        const Index stride = padded_stride<T>(whole);
        kernels_.transpose(delta, stride_, nullptr, whole, rows, by_row_, stride);
        multiply({inputs, stride_, 1, by_row_, stride, gradient, layer.outputs, height, whole, rows,
                  store});
    }
    if (whole < layer.outputs) {
        kernels_.dots({inputs, stride_, 1, delta + whole * stride_, stride_, gradient + whole,
                       layer.outputs, height, layer.outputs - whole, rows, store});
    }
}

template <class T>
void Tile<T>::backward(const T* parameters, T* gradient, Store store, bool to_inputs) {
    const auto& layers = architecture_.layers;
    if (const auto couple = layers.back().activation->couple; couple != nullptr && !logits_) {
        couple(outputs(), output_deltas(), shape(architecture_.outputs));
    }
    for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
        const bool first = &*layer == &layers.front();
        if (gradient != nullptr) {
            first&& sparse_ ? sparse_gradient(*layer, gradient + layer->offset, store)
                            : layer_gradient(*layer, gradient + layer->offset, store);
        }
        if (first && !to_inputs && !architecture_.waves.present) break;
        // δ Wᵀ, times the f′ that is waiting there. Inputs have none.
        const Index plain = first ? architecture_.inputs : 0;
        const auto carry = [&](Index begin, Index end, Store how) {
            multiply({parameters + layer->offset + begin * layer->outputs, layer->outputs, 1,
                      deltas(layer->output_unit()), stride_, deltas(layer->unit + begin), stride_,
                      end - begin, chosen_.count, layer->outputs, how});
        };
        if (plain > 0) carry(0, plain, Store::assign);
        if (plain < layer->inputs) carry(plain, layer->inputs, Store::multiply);
    }
    if (architecture_.waves.present) waves_backward(parameters, gradient, store);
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
