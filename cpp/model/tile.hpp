#pragma once

#include "base/buffer.hpp"
#include "base/team.hpp"
#include "data/rows.hpp"
#include "model/blueprint.hpp"
#include "model/costs.hpp"

namespace mlpcore {

enum class Purpose { kValues, kGradient, kJacobian };

// What the stages may know of the pass that they are in.
struct Context {
    double dropout = 0;             // the share of hidden values to drop
    std::uint64_t key = 0;          // chooses them, with each row's position in the epoch
    const float* packed = nullptr;  // the weights as bfloat16, if the pass uses that
};

// Memory for a few rows of data, which go through every stage and back while they are in cache.
// Rows lie in the vector lanes, so no layer is too narrow to fill them.
//
// As a rule each thread has a tile of its own. Where the rows are too few for that, the threads
// share one tile and divide each stage's units among them. The results are the same.
template <class T>
class Tile {
public:
    // `rows` is how many there are to process; the tile takes as many at a time as suits it.
    Tile(const Blueprint<T>& blueprint, const Rows& inputs, Index rows, Purpose purpose,
         const Context& first_context, Team& team);

    // To the team's thread in `slot`. Only the calling thread, in slot 0, may share a tile.
    void assign(int slot, bool shared) {
        slot_ = slot;
        shared_ = shared;
    }

    // Calls visit(first, count) for near-equal pieces of a range, each of which fits.
    template <class Visit>
    void each_piece(Index first, Index count, Visit visit) const {
        const Index size =
            count <= capacity_
                ? count
                : round_up(ceil_div(count, ceil_div(count, capacity_)), 2 * kernels.lanes);
        for (Index done = 0; done < count; done += size) {
            visit(first + done, std::min(size, count - done));
        }
    }

    // Calls visit(span) for parts of [0, size): side by side if the tile is shared, and none longer
    // than a few milliseconds, so that even a huge layer can be interrupted.
    template <class Visit>
    void spread(Index size, Index work, const Visit& visit) {
        if (!shared_ && work <= costs::kLongestPart) {
            visit(Span{0, size});
            return team_.pace(slot_, static_cast<double>(work));
        }
        const double team_work = shared_ ? static_cast<double>(work) : 0;
        const Index parts =
            round_up(ceil_div(work, costs::kLongestPart), team_.threads_for(team_work));
        const Index step = round_up(ceil_div(size, parts), kGranule);
        team_.run(ceil_div(size, step), team_work, [&](Index part, int slot) {
            visit(Span{part * step, std::min(step, size - part * step)});
            team_.pace(shared_ ? slot : slot_, static_cast<double>(work / parts));
        });
    }

    // The inputs, their ones, the targets and the rows' weights may lie in somebody else's room
    // of this size, and so outlast the next rows. Null is the tile's own.
    Index room_size() const { return room_units_ * stride_; }
    void use_room(T* room) { inputs_ = room != nullptr ? room : own_room_; }

    // Reads the chosen rows into the inputs' units. With `check`, throws BadData unless they are
    // finite.
    void read_inputs(bool check);

    // Reads the chosen rows of another table into `to`, with zeros in the lanes past them.
    void read(const Rows& other, T* to) const;

    // Where it pays, the product meanwhile fetches these rows, counted from the first chosen one.
    void multiply_ahead(void (*multiply)(const Product<T>&), const Product<T>& product,
                        Span next) const {
        large_table_ ? multiply_and_fetch(multiply, product, next) : multiply(product);
    }

    // Writes so many units' values to `to`, with rows down.
    void write(View<T> units, Index count, View<T> to) const {
        kernels.transpose(units.data, stride_, nullptr, count, rows(), to.data, to.row_step);
    }

    // Units down, and rows across.
    View<T> values(Index unit) const {
        return matrix((unit < input_units_ ? inputs_ : values_) + unit * stride_, stride_);
    }
    View<T> deltas(Index unit) const { return matrix(deltas_ + unit * stride_, stride_); }
    View<T> packed(Index unit) const { return matrix(packed_ + unit * stride_, stride_); }

    // Room for one layer with rows down and units across, and the ways between it and `units`.
    View<T> by_row() const { return matrix(by_row_, by_row_stride_); }
    void to_by_row(View<T> units, Span span) const;
    void from_by_row(Span span, View<T> units) const;

    T* targets() const { return inputs_ + input_units_ * stride_; }

    Shape shape(Index units) const { return {units, chosen.count, stride_}; }
    Index rows() const { return chosen.count; }

    const Kernels<T>& kernels = mlpcore::kernels<T>();
    const Rows& table;
    RowSet chosen{0, 0};
    Context context;

private:
    // Parts of a span begin on cache lines.
    static constexpr Index kGranule = 16;

    void multiply_and_fetch(void (*multiply)(const Product<T>&), Product<T> product,
                            Span next) const;
    void clear_tail(T* units, Index count) const;

    Team& team_;
    int slot_ = 0;
    bool shared_ = false, large_table_;
    const Index input_units_, room_units_;
    Index capacity_, stride_, by_row_stride_;
    Buffer<T> memory_;
    T *own_room_, *inputs_, *values_, *deltas_, *packed_, *by_row_;
};

}  // namespace mlpcore
