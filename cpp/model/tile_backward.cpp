#include "model/tile.hpp"

namespace mlpcore {

// yᵀδ. The product needs δ transposed, at a cost for each row, and whole vectors of columns. Dot
// products need neither, but add up their lanes, at a cost for each weight.
template <class T>
void Tile<T>::layer_gradient(const Layer<T>& layer, T* gradient, Store store) {
    if (sparse_ && layer.unit == 0) return sparse_gradient(layer, gradient, store);
    const Index rows = chosen_.count, height = layer.inputs + 1, lanes = kernels_.lanes;
    const T* const inputs = values(layer.unit);
    const T* const delta = deltas(layer.output_unit());
    const bool skip = repays_skipping(inputs, layer.inputs, layer.outputs);
    const auto multiply = skip ? kernels_.skipping_product : kernels_.product;
    const Index whole = skip || 2 * rows < height * lanes ? layer.outputs & -lanes : 0;
    spread(layer.outputs, work(layer), [&](Span span) {
        const Index first = span.first, rest = std::clamp(whole, first, span.end());
        if (first < rest) {
            kernels_.transpose(delta + first * stride_, stride_, nullptr, rest - first, rows,
                               by_row_ + first, by_row_stride_);
            multiply({inputs, stride_, 1, by_row_ + first, by_row_stride_, gradient + first,
                      layer.outputs, height, rest - first, rows, store});
        }
        if (rest < span.end()) {
            kernels_.dots({inputs, stride_, 1, delta + rest * stride_, stride_, gradient + rest,
                           layer.outputs, height, span.end() - rest, rows, store});
        }
    });
}

// δ Wᵀ, times the f′ of the layer's inputs. That is waiting in their deltas, unless they are
// `gated` or are the network's inputs, which have none.
template <class T>
void Tile<T>::carry_back(const Layer<T>& layer, const T* weights, bool gated) {
    const Index rows = chosen_.count, depth = layer.outputs;
    const T* const delta = deltas(layer.output_unit());
    const bool first = &layer == &architecture_.layers.front();
    const Index assigned = gated ? layer.inputs : first ? architecture_.inputs : 0;
    const bool skip = gated && repays_skipping(delta, depth, layer.inputs);
    const auto multiply = [&](Index begin, Index end, Store store) {
        if (begin == end) return;
        kernels_.product({weights + begin * depth, depth, 1, delta, stride_,
                          deltas(layer.unit + begin), stride_, end - begin, rows, depth, store});
    };
    spread(layer.inputs, work(layer), [&](Span span) {
        if (skip) {
            Product<T> product{delta,          1,
                               stride_,        weights + span.first * depth,
                               depth,          by_row_ + span.first,
                               by_row_stride_, rows,
                               span.count,     depth,
                               Store::assign};
            product.b_transposed = true;
            kernels_.skipping_product(product);
            store_by_row(span, deltas(layer.unit));
        } else {
            const Index middle = std::clamp(assigned, span.first, span.end());
            multiply(span.first, middle, Store::assign);
            multiply(middle, span.end(), Store::multiply);
        }
        const Index unit = layer.unit + span.first;
        if (gated) kernels_.gate(values(unit), deltas(unit), shape(span.count));
    });
}

template <class T>
void Tile<T>::backward(const T* parameters, T* gradient, Store store, bool to_inputs) {
    const auto& layers = architecture_.layers;
    if (const auto couple = layers.back().activation->couple; couple != nullptr && !logits_) {
        couple(outputs(), output_deltas(), output_shape());
    }
    for (std::size_t r = layers.size(); r-- > 0;) {
        const Layer<T>& layer = layers[r];
        if (gradient != nullptr) layer_gradient(layer, gradient + layer.offset, store);
        if (r > 0 || to_inputs || architecture_.waves.present) {
            carry_back(layer, parameters + layer.offset, r > 0 && layers[r - 1].gated);
        }
    }
    if (architecture_.waves.present) waves_backward(parameters, gradient, store);
}

template void Tile<float>::backward(const float*, float*, Store, bool);
template void Tile<double>::backward(const double*, double*, Store, bool);

}  // namespace mlpcore
