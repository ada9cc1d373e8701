#pragma once

#include "base/buffer.hpp"
#include "base/team.hpp"
#include "data/rows.hpp"
#include "model/architecture.hpp"

namespace mlpcore {

// A few rows of data, carried through every layer and back while they are in cache. Rows lie in the
// vector lanes, so no layer is too narrow to fill them.
//
// As a rule each thread has a tile of its own. Where the rows are too few for that, the threads
// share one tile and divide each layer's units among them. The results are the same.
template <class T>
class Tile {
public:
    enum Purpose { kValues, kGradient, kJacobian };

    // `rows` is how many there are to process; the tile takes as many at a time as suits it.
    Tile(const Architecture<T>& architecture, const Rows& inputs, Index rows, Purpose purpose,
         Team& team, int slot);

    // Whether threads do better to share a tile than to take one of `parts` parts of the rows each.
    static bool repays_sharing(const Architecture<T>& architecture, Index rows, Index parts,
                               const Team& team);

    // A shared tile must be used from the team's calling thread.
    void set_shared(bool shared) { shared_ = shared; }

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

    // With `derivatives`, leaves each layer's f′ in its deltas, unless the layer is gated. With
    // `logits`, leaves out the last activation.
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
    Shape output_shape() const { return shape(architecture_.outputs); }
    Index stride() const { return stride_; }

private:
    struct Span {
        Index first, count;

        Index end() const { return first + count; }
    };

    // Parts of a span begin on cache lines.
    static constexpr Index kGranule = 16;

    // Calls visit(span) for parts of [0, size): side by side if the tile is shared, and none longer
    // than a few milliseconds, so that even a huge layer can be interrupted.
    template <class Visit>
    void spread(Index size, Index work, const Visit& visit) {
        constexpr Index kLongest = Index{1} << 26;
        if (!shared_ && work <= kLongest) {
            visit(Span{0, size});
            return team_.pace(slot_, static_cast<double>(work));
        }
        const double team_work = shared_ ? static_cast<double>(work) : 0;
        const Index parts = round_up(ceil_div(work, kLongest), team_.threads_for(team_work));
        const Index step = round_up(ceil_div(size, parts), kGranule);
        team_.run(ceil_div(size, step), team_work, [&](Index part, int slot) {
            visit(Span{part * step, std::min(step, size - part * step)});
            team_.pace(shared_ ? slot : slot_, static_cast<double>(work / parts));
        });
    }

    Index work(const Layer<T>& layer) const {
        const Index dense =
            std::max(chosen_.count, kernels_.lanes) * (layer.inputs + 8) * layer.outputs;
        if (!sparse_ || layer.unit > 0) return dense;
        return static_cast<Index>(static_cast<double>(dense) * inputs_.relative_cost);
    }

    void clear_tail(T* units, Index count) const;
    bool repays_skipping(const T* units, Index count, Index columns) const;
    void store_by_row(Span span, T* units) const;
    void keep_derivatives();
    void seed(Index output);

    // tile_forward.cpp
    void weighted_sums(const Layer<T>& layer, const T* weights, Span span, bool skip, bool rectify);
    void sums_in_place(const Layer<T>& layer, const T* weights, Span span);

    // tile_backward.cpp
    void layer_gradient(const Layer<T>& layer, T* gradient, Store store);
    void carry_back(const Layer<T>& layer, const T* weights, bool gated);

    // tile_sparse.cpp
    void sparse_forward(const Layer<T>& layer, const T* weights, Span span);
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
    // With either of these, the first layer reads the table itself and the inputs' units go unused.
    const bool sparse_, in_place_;
    Index capacity_, stride_, by_row_stride_;
    Buffer<T> memory_, derivatives_;
    T *values_, *deltas_;
    T* by_row_;  // one layer's values with units, not rows, in the lanes
    RowSet chosen_{0, 0};
    bool logits_ = false, shared_ = false;
};

}  // namespace mlpcore
