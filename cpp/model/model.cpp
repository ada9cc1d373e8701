#include "model/model.hpp"

#include <cmath>
#include <string_view>

#include "base/random.hpp"

namespace mlpcore {

template <class T>
Buffer<T> initial_parameters(const Architecture<T>& architecture, std::uint64_t seed,
                             std::uint64_t stream) {
    Generator generator(seed, stream);
    Buffer<T> parameters(architecture.parameters, Uninitialised{});
    T* next = parameters.data();
    const auto draw = [&](Index count, double limit) {
        next = std::generate_n(next, count,
                               [&] { return static_cast<T>(limit * generator.symmetric()); });
    };
    if (architecture.waves.present) {
        next = std::fill_n(next, architecture.inputs, T{1});
        for (Index input = 0; input < architecture.waves.inputs; ++input) {
            draw(architecture.waves.count, 1);
            draw(architecture.waves.count, 3.141592653589793);
        }
    }
    for (const Layer<T>& layer : architecture.layers) {
        const Index fan = layer.inputs + (layer.activation->rectifier ? 0 : layer.outputs);
        const bool sloped = std::string_view(layer.activation->name) == "sigmoid";
        const double gain = sloped ? 1 / static_cast<double>(architecture.slope) : 1;
        const double limit = std::sqrt(6 / static_cast<double>(fan));
        draw(layer.inputs * layer.outputs, gain * limit);
        // With zero biases, a tanh network is an odd function and symmetry can keep it one.
        draw(layer.outputs,
             gain * std::min(limit, 1 / std::sqrt(static_cast<double>(layer.inputs))));
    }
    return parameters;
}

template Buffer<float> initial_parameters(const Architecture<float>&, std::uint64_t, std::uint64_t);
template Buffer<double> initial_parameters(const Architecture<double>&, std::uint64_t,
                                           std::uint64_t);

}  // namespace mlpcore
