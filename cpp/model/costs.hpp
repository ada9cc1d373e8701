// Every threshold that chooses how a pass is done, each with its evidence.
//
// Tile rows and leaves decide how a gradient rounds, so they may depend on the instruction set but
// not on the threads.
#pragma once

#include "base/team.hpp"
#include "model/blueprint.hpp"

namespace mlpcore::costs {

// ---- Work, in multiply-adds

inline constexpr double kSineWork = 60;
inline constexpr Index kReadingWork = 16;  // transposing and checking one cell
inline constexpr Index kUnitWork = 8;      // moving a unit's value and applying its activation
inline constexpr Index kLongestPart = Index{1} << 26;  // between checks for Ctrl-C: about 1 ms

template <class T>
double row_work(double extra, Index parameters, Index units) {
    return (extra + static_cast<double>(parameters + kUnitWork * units)) * (sizeof(T) / 4);
}

template <class T>
Index layer_work(const Layer<T>& layer, Index rows) {
    return std::max(rows, kernels<T>().lanes) * (layer.inputs + kUnitWork) * layer.outputs;
}

// ---- Tiles

// More rows spread the cost of reading the weights and of adding to the gradient, and fewer keep
// the values in cache. Weights that fit the L2 cache are cheap to read again, so the values come
// first. A gradient's dot products need 16 vectors a unit to spread their sums across lanes: with
// 4, narrow networks took 5% to 40% longer on Zen 5. Predictions do as well with half.
template <class T>
Index tile_rows(const Blueprint<T>& blueprint, bool values_only) {
    constexpr Index kBytes = sizeof(T);
    const Index half_l2 = kernels<T>().l2_bytes / 2;
    Index rows = 192;
    if (blueprint.parameters * kBytes <= (values_only ? 2 : 1) * half_l2) {
        const Index fitting = half_l2 / (blueprint.units * kBytes) / 16 * 16;
        const Index most = std::max(16 * kernels<T>().lanes, 768 / kBytes) / (values_only ? 2 : 1);
        rows = std::clamp(fitting, 192 / kBytes, most);
    }
    // A very wide network gets fewer rows, to keep a tile within about 64 MB.
    const Index affordable = (Index{32} << 20) / (blueprint.units * kBytes);
    return round_up(std::clamp<Index>(affordable, 1, rows), 2 * kernels<T>().lanes);
}

// Full batches keep their rows encoded and transposed from pass to pass, if those take at most
// 64 MB; part-filled tiles can double that. It saves narrow networks 6% to 15% on Zen 5.
template <class T>
bool repays_preparing(const Blueprint<T>& blueprint, Index rows) {
    return rows <=
           (Index{64} << 20) / ((blueprint.inputs + blueprint.outputs + 2) * Index{sizeof(T)});
}

// For one call of the caller's loss: as many rows as have about 8 MB of tiles, which an L3 cache
// can hold until they go back. NumPy's overhead is then under 2% of the block's time.
template <class T>
Index caller_rows(const Blueprint<T>& blueprint) {
    return std::max((Index{4} << 20) / (blueprint.units * Index{sizeof(T)}),
                    4 * tile_rows(blueprint, false));
}

// One row has a pass of its own, unless the network is so large that threads should share it.
inline constexpr Index kMostSingleRowParameters = Index{1} << 20;

// ---- Dense layers

// Whether to skip the zeros of `count` units in a product with `columns` columns, judging by a
// sample of them. Each term then needs a load, so skipping breaks even at about two zeros in five.
// It needs 6 vectors of sums to hide the FMA's latency, and 64 units to repay finding the zeros. On
// Zen 5, ReLU layers of 80 gained nothing, of 128 a sixth, and of 512 a third.
template <class T>
bool repays_skipping(View<T> units, Index count, Index rows, Index columns) {
    constexpr Index kSamples = 128;
    if (count < 64 || rows < 32 || columns < std::max<Index>(64, 6 * kernels<T>().lanes))
        return false;
    Index zeros = 0;
    for (Index i = 0; i < kSamples; ++i) {
        zeros += units.row(i * count / kSamples)[i * 49 % kSamples * rows / kSamples] == 0;
    }
    return 5 * zeros >= 2 * kSamples;
}

// On narrower layers, rounding the operands costs what the faster products save.
inline bool repays_bfloat16(const Layer<float>& layer) {
    return layer.inputs >= 48 && layer.outputs >= 48;
}

// A row or two would not fill the lanes.
template <class T>
bool repays_units_in_lanes(const Layer<T>& layer, Index rows) {
    return 2 * rows <= kernels<T>().lanes && layer.outputs >= 4 * rows && layer.inputs >= 8;
}

// For the gradient, the product needs δ transposed, at a cost for each row. Dot products do not,
// but add up their lanes, at a cost for each weight.
template <class T>
bool repays_transposing(const Layer<T>& layer, Index rows) {
    return 2 * rows < (layer.inputs + 1) * kernels<T>().lanes;
}

// Whether the first layer should fetch the next rows as it multiplies. On Zen 5 that saved up to a
// quarter on tables of 50 MB and more, and cost 5% on those that the cache held.
inline bool repays_fetching_ahead(Index table_bytes) {
    return table_bytes > 16 * kernels<float>().l2_bytes;
}

// About how many strips a product has, of 6 rows and a slice of its depth.
inline Index strips(Index rows, Index depth) { return ceil_div(rows, 6) * ceil_div(depth, 68); }

inline constexpr Index kMostDirectUnits = 64;

// Transposing many inputs for the sake of a few units takes a large share of their time. Read
// directly, they leave the lanes to the units, which must nearly fill them. On Zen 5, with 1,000
// inputs, a gradient gained 18% on 29 units and lost 4% on 23; a prediction lost 25% on 7. Rows
// that long are slow to transpose, so there a prediction never lost once it had two vectors of
// units.
template <class T>
bool repays_reading_directly(const Layer<T>& first, bool values_only) {
    const Index lanes = kernels<T>().lanes;
    if (first.inputs < 128 || first.outputs < 4 || first.outputs >= kMostDirectUnits) return false;
    if (values_only && first.inputs >= 512 && first.outputs > lanes) return true;
    return 100 * first.outputs >= (values_only ? 66 : 90) * round_up(first.outputs, lanes);
}

// So few rows at a time are read from end to end, which the hardware's prefetching can follow.
inline constexpr Index kDirectRows = 12;

// ---- Threads

inline constexpr Index kSharedWidth = 256;

// Whether threads do better to share a tile than to take one of `parts` parts of the rows each.
// Every thread reads all of a layer's inputs from the others' caches, so it needs many units to
// spend them on. And it waits at each layer, so sharing must put many more threads to work.
template <class T>
bool repays_sharing(const Blueprint<T>& blueprint, Index rows, Index parts, const Team& team) {
    if (blueprint.widest < kSharedWidth) return false;
    const Index tile = std::clamp<Index>(rows / parts, kernels<T>().lanes, 256);
    const double work = blueprint.row_work * static_cast<double>(tile) /
                        static_cast<double>(blueprint.layers.size());
    return std::min<Index>(team.threads_for(work), blueprint.widest / 32) >= 2 * parts;
}

// In the tree of sums. Each leaf costs one pass over the gradient, about as much as 4 to 8 dense
// rows. The first splits are the most useful, so they may leave fewer rows to a leaf: halving 128
// costs two cores up to 6%. A network that threads can share needs only the very first.
template <class T>
Index leaves(const Blueprint<T>& blueprint, Index rows, double relative_cost) {
    constexpr Index kFirstLeafRows = 48;
    if (rows < 2 * kFirstLeafRows) return 1;
    const Index most = blueprint.parameters > 1'000'000 ? 64 : 1024;  // levels cost memory
    Index count = 1;
    for (; count < most; count *= 2) {
        const double half = static_cast<double>(rows / (2 * count)) * relative_cost;
        const double work = 3 * blueprint.row_work * half;
        const bool early = count < 4 && blueprint.widest < kSharedWidth;
        if (half < (count == 1 ? kFirstLeafRows : early ? 64 : 128)) break;
        if (work < (count == 1 ? 3 : 8) * microsecond) break;
    }
    return count;
}

// Spare subtrees even out the threads' loads, but each needs a gradient of its own.
inline double subtrees(Index parameters, double work, int threads) {
    const double spare = parameters > 1'000'000 ? 1 : 8;
    return std::clamp(work / (100 * microsecond), 1.0 * threads, spare * threads);
}

// A predicting thread with fewer rows would spend its time reading the weights.
inline constexpr Index kLeastPredictedRows = 32;

// Many tasks for each thread even out their loads, but a task should fill a tile if it can.
inline Index predicted_rows(Index rows, Index threads) {
    const Index each = std::min<Index>(ceil_div(rows, 192 * threads), 32);
    return round_up(ceil_div(rows, each * threads), each > 1 ? 16 : 8);
}

}  // namespace mlpcore::costs
