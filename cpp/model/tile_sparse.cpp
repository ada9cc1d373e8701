// The first layer on sparse rows: each stored entry touches one row of the weights.
#include "model/tile.hpp"

namespace mlpcore {

template <class T>
void Tile<T>::sparse_forward(const Layer<T>& layer, const T* weights, Span span) {
    const auto weights_of = [&](Index input) {
        return weights + input * layer.outputs + span.first;
    };
    for (Index i = 0; i < chosen_.count; ++i) {
        T* const sums = by_row_ + i * by_row_stride_ + span.first;
        std::copy_n(weights_of(layer.inputs), span.count, sums);
        inputs_.each_entry(chosen_[i], [&](Index input, double value) {
            kernels_.combine(sums, 1, sums, static_cast<T>(value), weights_of(input), span.count);
        });
    }
    store_by_row(span, values(layer.output_unit()));
}

template <class T>
void Tile<T>::sparse_gradient(const Layer<T>& layer, T* gradient, Store store) {
    if (store == Store::assign) {
        const Index size = (layer.inputs + 1) * layer.outputs;
        spread(size, 4 * size,
               [&](Span span) { std::fill_n(gradient + span.first, span.count, T{0}); });
    }
    spread(layer.outputs, work(layer), [&](Span span) {
        kernels_.transpose(deltas(layer.output_unit() + span.first), stride_, nullptr, span.count,
                           chosen_.count, by_row_ + span.first, by_row_stride_);
        for (Index i = 0; i < chosen_.count; ++i) {
            const T* const delta = by_row_ + i * by_row_stride_ + span.first;
            const auto add = [&](Index input, double value) {
                T* const sums = gradient + input * layer.outputs + span.first;
                kernels_.combine(sums, 1, sums, static_cast<T>(value), delta, span.count);
            };
            inputs_.each_entry(chosen_[i], add);
            add(layer.inputs, 1);
        }
    });
}

template void Tile<float>::sparse_forward(const Layer<float>&, const float*, Span);
template void Tile<double>::sparse_forward(const Layer<double>&, const double*, Span);
template void Tile<float>::sparse_gradient(const Layer<float>&, float*, Store);
template void Tile<double>::sparse_gradient(const Layer<double>&, double*, Store);

}  // namespace mlpcore
