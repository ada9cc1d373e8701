#pragma once

#include <cstdint>
#include <memory>

#include "base/buffer.hpp"
#include "model/blueprint.hpp"

namespace mlpcore {

class Team;

template <class T>
class Stage;

// A network without its parameters' values: a list of stages, of which the last is a dense layer.
template <class T>
struct Layout : Blueprint<T> {
    Layout(Index inputs, const std::vector<StageSpec>& specs, double sigmoid_slope);
    ~Layout();

    Buffer<T> initial_parameters(std::uint64_t seed, std::uint64_t stream) const;

    // Returns the weights as bfloat16, in `room`, or null if no stage would use them.
    const float* pack(const T* parameters, bool for_backward, Buffer<float>& room,
                      Team& team) const;

    // Whether each stage is a dense layer that reads the one before.
    bool plain() const { return stages.size() == this->layers.size(); }

    std::vector<std::unique_ptr<const Stage<T>>> stages;
    std::vector<std::unique_ptr<const Stage<T>>> stand_ins;    // for the first
    std::vector<std::unique_ptr<const Stage<T>>> in_bfloat16;  // for each stage, or null
};

}  // namespace mlpcore
