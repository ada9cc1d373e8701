// The optional first stage. To the kernels, an input's waves are a tiny layer of their own, whose
// two inputs are that input and the unit of ones.
#include "model/tile.hpp"

namespace mlpcore {

template <class T>
void Tile<T>::waves_forward(const T* parameters, bool derivatives) {
    static const Activation<T>& sine = find(kernels_.activations, "sine");
    const Index inputs = architecture_.inputs, count = architecture_.waves.count;
    const Index scaled = inputs + 1, waves = scaled + inputs, rows = chosen_.count;
    for (Index i = 0; i < inputs; ++i) {
        kernels_.product(
            {parameters + i, 1, 1, values(i), 0, values(scaled + i), 0, 1, rows, 1, Store::assign});
    }
    for (Index i = 0; i < architecture_.waves.inputs; ++i) {
        kernels_.product({parameters + inputs + 2 * i * count, 1, count, values(i),
                          (inputs - i) * stride_, values(waves + i * count), stride_, count, rows,
                          2, Store::assign});
    }
    sine.apply(values(waves), derivatives ? deltas(waves) : nullptr,
               shape(architecture_.waves.features()), 1);
}

// Without a gradient to store, it finds ∂/∂x.
template <class T>
void Tile<T>::waves_backward(const T* parameters, T* gradient, Store store) {
    const Index inputs = architecture_.inputs, count = architecture_.waves.count;
    const Index scaled = inputs + 1, waves = scaled + inputs, rows = chosen_.count;
    for (Index i = 0; i < inputs; ++i) {
        const bool waved = i < architecture_.waves.inputs && count > 0;
        const Index offset = inputs + 2 * i * count;
        if (gradient != nullptr) {
            kernels_.dots(
                {values(i), 0, 1, deltas(scaled + i), 0, gradient + i, 1, 1, 1, rows, store});
            if (!waved) continue;
            kernels_.dots({values(i), (inputs - i) * stride_, 1, deltas(waves + i * count), stride_,
                           gradient + offset, count, 2, count, rows, store});
        } else {
            kernels_.product({parameters + i, 1, 1, deltas(scaled + i), 0, deltas(i), 0, 1, rows, 1,
                              Store::assign});
            if (!waved) continue;
            kernels_.product({parameters + offset, 1, 1, deltas(waves + i * count), stride_,
                              deltas(i), 0, 1, rows, count, Store::add});
        }
    }
}

template void Tile<float>::waves_forward(const float*, bool);
template void Tile<double>::waves_forward(const double*, bool);
template void Tile<float>::waves_backward(const float*, float*, Store);
template void Tile<double>::waves_backward(const double*, double*, Store);

}  // namespace mlpcore
