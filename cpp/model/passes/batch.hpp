// What the passes that sum a loss over rows have in common.
#pragma once

#include "base/shuffle.hpp"
#include "data/examples.hpp"
#include "model/tile.hpp"

namespace mlpcore {

// Positions [first, first + count) of the rows, in shuffled order if one is given.
struct Batch {
    Index first, count;
    const Shuffle* shuffle = nullptr;
    bool partly = false;  // leave the gradient for `finish`

    // `order` is room to list them in.
    RowSet rows(Index* order) const {
        if (shuffle == nullptr) return {first, count};
        shuffle->list(first, count, order);
        return {first, count, order};
    }

    // Near-equal parts that begin on multiples of `group`. The first, which the calling thread
    // takes, is no shorter than any other, since the workers start later.
    Batch part(Index number, Index parts, Index group) const {
        if (parts == 1) return *this;
        const auto start = [&, groups = ceil_div(count, group)](Index n) {
            return std::min(count, ceil_div(groups * n, parts) * group);
        };
        return {first + start(number), start(number + 1) - start(number), shuffle};
    }
};

// The weights of a carrier's rows, with zeros in the lanes past them.
template <class Carrier>
void load_row_weights(Carrier& carrier, const Examples& examples, RowSet chosen) {
    const Shape shape = carrier.output_shape();
    auto* const weights = carrier.row_weights();
    using T = std::remove_pointer_t<std::remove_const_t<decltype(weights)>>;
    std::fill_n(weights, shape.rows, T{1});
    std::fill(weights + shape.rows, weights + round_up(shape.rows, kernels<T>().lanes), T{0});
    if (examples.row_weights == nullptr) return;
    for (Index lane = 0; lane < shape.rows; ++lane) {
        // A single row may fill many lanes.
        weights[lane] = static_cast<T>(examples.weight(chosen[std::min(lane, chosen.count - 1)]));
    }
}

}  // namespace mlpcore
