#pragma once

#include <limits>

#include "base/buffer.hpp"
#include "base/team.hpp"
#include "model/architecture.hpp"
#include "model/rows.hpp"

namespace mlpcore {

template <class T>
void require_finite(const T* values, Shape shape) {
    constexpr T largest = std::numeric_limits<T>::max();
    if (!kernels<T>().within(values, shape, -largest, largest)) throw BadData();
}

// One thread's working memory: a few rows of data, carried through every layer and back while they
// are in cache. Rows lie in the vector lanes, so no layer is too narrow to fill them.
template <class T>
class Tile {
public:
    enum Purpose { kValues, kGradient, kJacobian };

    // `rows` is how many there are to process; the tile takes as many at a time as suits it.
    Tile(const Architecture<T>& architecture, const Rows& inputs, Index rows, Purpose purpose,
         Team& team, int slot);

    // Calls visit(first, count) for near-equal pieces of a range, each of which fits.
    template <class Visit>
    void each_piece(Index first, Index count, Visit visit) const {
        const Index size =
            count <= capacity_
                ? count
                : round_up(ceil_div(count, ceil_div(count, capacity_)), 2 * kernels_.lanes);
        for (Index done = 0; done < count; done += size) {
            visit(first + done, std::min(size, count - done));
        }
    }

    // With `check`, throws BadData unless the rows are finite.
    void load(RowSet chosen, bool check);

    // Reads the loaded rows of another table into `to`, with zeros in the lanes past them.
    void read(const Rows& table, T* to) const;

    // With `derivatives`, leaves each layer's f′ in its deltas. With `logits`, leaves out the last
    // activation.
    void forward(const T* parameters, bool derivatives, bool logits = false);

    // Carries the last layer's δ back. Unless `gradient` is null, stores or adds the rows' sum
    // there. With `to_inputs`, goes on to ∂/∂x, which lands in deltas(0).
    void backward(const T* parameters, T* gradient, Store store, bool to_inputs = false);

    // Runs `backward` once for each output, from δ = ∂yₒ/∂v, and calls visit(output) after each.
    template <class Visit>
    void each_output(const T* parameters, bool to_inputs, Visit visit) {
        keep_derivatives();
        for (Index output = 0; output < architecture_.outputs; ++output) {
            seed(output);
            backward(parameters, nullptr, Store::assign, to_inputs);
            visit(output);
        }
    }

    T* values(Index unit) { return values_ + unit * stride_; }
    T* deltas(Index unit) { return deltas_ + unit * stride_; }
    T* outputs() { return values(architecture_.layers.back().output_unit()); }
    T* output_deltas() { return deltas(architecture_.layers.back().output_unit()); }
    T* targets() { return deltas(architecture_.units); }
    T* row_weights() { return deltas(architecture_.units + architecture_.outputs); }
    Shape shape(Index units) const { return {units, chosen_.count, stride_}; }
    Index stride() const { return stride_; }

private:
    void multiply(const Product<T>& product);
    void clear_tail(T* units, Index count) const;
    void forward_layer(const Layer<T>& layer, const T* weights, bool rectify);
    void forward_by_row(const Layer<T>& layer, const T* weights);
    void layer_gradient(const Layer<T>& layer, T* gradient, Store store);
    void keep_derivatives();
    void seed(Index output);

    // tile_sparse.cpp
    void sparse_forward(const Layer<T>& layer, const T* weights);
    void sparse_gradient(const Layer<T>& layer, T* gradient, Store store);

    // tile_waves.cpp
    void waves_forward(const T* parameters, bool derivatives);
    void waves_backward(const T* parameters, T* gradient, Store store);

    const Architecture<T>& architecture_;
    const Kernels<T>& kernels_;
    const Activation<T>& identity_;
    const Rows& inputs_;
    Team& team_;
    const int slot_;
    const bool sparse_;  // the first layer reads stored entries, and the inputs' units go unused
    Index capacity_, stride_, by_row_stride_;
    Buffer<T> memory_, derivatives_;
    T *values_, *deltas_;
    T* by_row_;  // one layer's values with units, not rows, in the lanes
    RowSet chosen_{0, 0};
    bool logits_ = false;
};

}  // namespace mlpcore
