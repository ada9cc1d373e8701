// The first layer on sparse rows: each stored entry touches one row of the weights.
#include "model/tile.hpp"

namespace mlpcore {

template <class T>
void Tile<T>::sparse_forward(const Layer<T>& layer, const T* weights) {
    const Index width = layer.outputs;
    for (Index i = 0; i < chosen_.count; ++i) {
        T* sums = by_row_ + i * by_row_stride_;
        std::copy_n(weights + layer.inputs * width, width, sums);
        inputs_.each_entry(chosen_[i], [&](Index column, double value) {
            kernels_.combine(sums, 1, sums, static_cast<T>(value), weights + column * width, width);
        });
    }
}

template <class T>
void Tile<T>::sparse_gradient(const Layer<T>& layer, T* gradient, Store store) {
    const Index width = layer.outputs;
    if (store == Store::assign) std::fill_n(gradient, (layer.inputs + 1) * width, T{0});
    kernels_.transpose(deltas(layer.output_unit()), stride_, nullptr, width, chosen_.count, by_row_,
                       by_row_stride_);
    for (Index i = 0; i < chosen_.count; ++i) {
        const auto add = [&](Index column, double value) {
            T* sums = gradient + column * width;
            kernels_.combine(sums, 1, sums, static_cast<T>(value), by_row_ + i * by_row_stride_,
                             width);
        };
        inputs_.each_entry(chosen_[i], add);
        add(layer.inputs, 1);
    }
}

template void Tile<float>::sparse_forward(const Layer<float>&, const float*);
template void Tile<double>::sparse_forward(const Layer<double>&, const double*);
template void Tile<float>::sparse_gradient(const Layer<float>&, float*, Store);
template void Tile<double>::sparse_gradient(const Layer<double>&, double*, Store);

}  // namespace mlpcore
