#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/block.hpp"
#include "kernels/dispatch.hpp"

namespace mlpcore {

inline constexpr Index kMaxParameters = (Index{1} << 31) - 1;

// Its parameters are one (inputs + 1) × outputs matrix, the biases in the last row. A tile keeps a
// unit of ones after each layer's input, so biases need no code of their own.
template <class T>
struct Layer {
    Index inputs, outputs;
    Index offset;  // of the parameters
    Index unit;    // of the first input in a tile; the outputs follow the ones
    const Activation<T>* activation;
    bool relu;
    bool gated;  // a hidden ReLU layer: the way back reads f′ off its values

    Index output_unit() const { return unit + inputs + 1; }
};

// An optional first stage. It gives every input a learned scale, and each of the first `inputs` of
// them `count` more features sin(w x + c). Its parameters come first: the scales, then for each
// such input its frequencies and its phases.
struct Waves {
    Index inputs = 0, count = 0;
    bool present = false;

    Index features() const { return inputs * count; }
};

// A network without its parameters' values.
template <class T>
struct Architecture {
    Architecture(const std::vector<Index>& sizes, const std::vector<std::string>& activations,
                 double sigmoid_slope, Waves first_stage)
        : slope(static_cast<T>(sigmoid_slope)), waves(first_stage) {
        if (sizes.size() < 2 || activations.size() + 1 != sizes.size()) {
            throw std::invalid_argument("a network needs an activation for each of its layers");
        }
        for (const Index size : sizes) require_in_range(size, 1);
        inputs = sizes.front();
        outputs = sizes.back();
        Index width = inputs;
        if (waves.present) {
            require_in_range(waves.count, 0);
            require_in_range(waves.inputs, 0, inputs);
            require_in_range(waves.features(), 0);
            add_block(inputs, false);
            add_block(2 * waves.features(), false);
            units = inputs + 1;
            width += waves.features();
            row_work = 60 * static_cast<double>(waves.features());
        }
        for (std::size_t r = 1; r < sizes.size(); ++r) {
            const auto& activation = find(kernels<T>().activations, activations[r - 1]);
            require_in_range(width, 1);
            const bool relu = activations[r - 1] == "relu", hidden = r + 1 < sizes.size();
            if (hidden && activation.couple != nullptr) {
                throw std::invalid_argument(activations[r - 1] + " can only be the output");
            }
            layers.push_back(
                {width, sizes[r], parameters, units, &activation, relu, relu && hidden});
            add_block(width * sizes[r], true);
            add_block(sizes[r], false);
            units += width + 1;
            width = sizes[r];
            widest = std::max(widest, width);
        }
        units += outputs + 1;
        // Moving a unit's value and applying its activation cost about as much as 8 weights.
        row_work = (row_work + static_cast<double>(parameters + 8 * units)) * (sizeof(T) / 4);
    }

    T slope;
    Waves waves;
    std::vector<Layer<T>> layers;
    std::vector<Block> blocks;
    Index inputs = 0, outputs = 0, parameters = 0;
    Index units = 0;      // in a tile
    Index widest = 0;     // the most outputs of any layer
    double row_work = 0;  // of a forward pass

private:
    static void require_in_range(Index count, Index lowest, Index highest = kMaxParameters) {
        if (count < lowest || count > highest) {
            throw std::invalid_argument("a network cannot have a size of " + std::to_string(count));
        }
    }

    void add_block(Index size, bool penalised) {
        blocks.push_back({parameters, size, penalised});
        parameters += size;
        require_in_range(parameters, 1);
    }
};

}  // namespace mlpcore
