// What stages declare about themselves: their parameters, and their units in a tile.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/block.hpp"
#include "kernels/dispatch.hpp"

namespace mlpcore {

inline constexpr Index kMaxParameters = (Index{1} << 31) - 1;

// How far from 1 the targets of a softmax may add up, as when they were saved with few digits.
inline constexpr double kSoftmaxTolerance = 0.02;

// One stage, as Python describes it.
struct StageSpec {
    std::string kind;
    std::vector<Index> reads;  // 0 is the network's inputs, and n is what the nth stage writes
    std::vector<Index> sizes;
    std::string activation;
};

// A block as Python sees it. `layer` is the dense layer whose rate it takes.
struct NamedBlock {
    std::string name;
    Index layer, offset;
    std::vector<Index> shape;
};

struct Span {
    Index first, count;

    Index end() const { return first + count; }
};

// Units that a stage writes, and what a stage that reads them must do with their deltas.
struct Units : Span {
    enum Deltas {
        kAssign,    // they are linear
        kMultiply,  // the forward pass left f′ there
        kGate,      // assign, then multiply by ReLU's f′, which their values tell
        kAdd,       // they are cleared first, so any number of stages may read them
    } deltas;
};

// A dense layer. Its parameters are one (inputs + 1) × outputs matrix, the biases in the last row.
// A unit of ones follows its inputs, so biases need no code of their own.
template <class T>
struct Layer {
    Index inputs, outputs;
    Index offset;  // of the parameters
    Index input_unit, output_unit;
    const Activation<T>* activation;

    template <class Value>
    View<Value> weights(Value* parameters) const {
        return matrix(parameters + offset, outputs);
    }
};

inline Index checked_size(Index count, Index lowest, Index highest = kMaxParameters) {
    if (count >= lowest && count <= highest) return count;
    throw std::invalid_argument("a network cannot have a size of " + std::to_string(count));
}

template <class T>
struct Blueprint {
    // Returns its offset in the parameters.
    Index add_block(const char* name, std::vector<Index> shape, bool penalised) {
        Index size = 1;
        for (const Index length : shape) size = checked_size(size * checked_size(length, 0), 0);
        const Index offset = parameters;
        parameters = checked_size(offset + size, 1);
        blocks.push_back({offset, size, penalised});
        named_blocks.push_back({name, static_cast<Index>(layers.size()), offset, std::move(shape)});
        return offset;
    }

    Units add_units(Index count, Units::Deltas deltas) {
        units += checked_size(count, 0);
        return {{units - count, count}, deltas};
    }

    // The unit of ones that follows these.
    Index ones_after(Span span) {
        if (span.end() == units) ones.push_back(units++);
        if (std::binary_search(ones.begin(), ones.end(), span.end())) return span.end();
        throw std::invalid_argument("a stage's inputs leave no room for a unit of ones");
    }

    T slope = 1;  // the sigmoid's
    std::vector<Block> blocks;
    std::vector<NamedBlock> named_blocks;
    std::vector<Layer<T>> layers;
    std::vector<Index> ones;
    Index inputs = 0, outputs = 0, parameters = 0;
    Index units = 0;                          // in a tile
    Index widest = 0;                         // the most outputs of any layer
    Index packed_size = 0, packed_units = 0;  // floats of bfloat16 weights, and units of operands
    double row_work = 0;                      // of a forward pass
};

}  // namespace mlpcore
