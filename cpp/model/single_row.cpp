#include "model/single_row.hpp"

namespace mlpcore {

template <class T>
void SingleRow<T>::load(RowSet chosen, bool check) {
    chosen_ = chosen;
    inputs_.read(chosen, values_, 1);
    if (!check) return;
    std::fill_n(values_ + layout_.inputs, kGap, T{0});
    require_finite(values_, {1, layout_.inputs, size_});
}

template <class T>
void SingleRow<T>::forward(const Forward<T>& pass) {
    logits_ = pass.logits;
    T* in = values_;
    for (const Layer<T>& layer : layout_.layers) {
        T* out = in + layer.inputs + 1 + kGap;
        in[layer.inputs] = 1;
        kernels_.product({row_vector(in),
                          layer.weights(pass.parameters),
                          row_vector(out),
                          {1, layer.outputs, layer.inputs + 1},
                          Store::assign});
        in = out;
        Shape shape{1, layer.outputs, size_};
        if (layer.activation->couple != nullptr) {
            shape = output_shape();
            out = outputs();
            std::fill_n(out, layer.outputs * kGap, T{0});
            kernels_.transpose(in, 0, nullptr, 1, layer.outputs, out, kGap);
        }
        const bool linear = logits_ && &layer == &layout_.layers.back();
        const Activation<T>& activation =
            linear ? kernels_.activations.entries[0] : *layer.activation;
        activation.apply(out, pass.derivatives ? out + size_ : nullptr, shape, layout_.slope);
    }
}

// The dot products read whole vectors, and rely on the zeros that follow each δ.
template <class T>
void SingleRow<T>::backward(const Backward<T>& pass) {
    const auto& layers = layout_.layers;
    T* in = values_ + last();
    T* delta = output_deltas();
    if (const auto couple = layers.back().activation->couple) {
        if (!logits_) couple(outputs(), delta, output_shape());
        kernels_.transpose(delta, kGap, nullptr, layout_.outputs, 1, in + 2 * size_, 0);
        delta = in + 2 * size_;
    }
    for (std::size_t r = layers.size(); r-- > 0;) {
        const Layer<T>& layer = layers[r];
        in -= layer.inputs + 1 + kGap;
        kernels_.outer(pass.gradient + layer.offset, in, layer.inputs + 1, delta, layer.outputs);
        if (r == 0) break;
        T* const carried = in + 2 * size_;
        kernels_.dots({row_vector(delta),
                       layer.weights(pass.parameters).transposed(),
                       row_vector(carried),
                       {1, layer.inputs, layer.outputs},
                       Store::assign});
        kernels_.multiply(carried, carried, in + size_, layer.inputs, 1, 0);
        delta = carried;
    }
}

template class SingleRow<float>;
template class SingleRow<double>;

}  // namespace mlpcore
