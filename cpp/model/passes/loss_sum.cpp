#include "model/passes/loss_sum.hpp"

#include <cmath>

namespace mlpcore {
namespace {

// New weights are in the cache of the core that wrote them. Asking for them in order is quicker
// than missing on them one strided line at a time.
template <class T>
void prefetch_if_small([[maybe_unused]] const T* values, [[maybe_unused]] Index size) {
#if defined(__GNUC__)
    constexpr Index kLine = kCacheLine / Index{sizeof(T)};
    if (size > 1024 * kLine) return;
    for (Index i = 0; i < size; i += kLine) __builtin_prefetch(values + i);
#endif
}

}  // namespace

template <class T>
LossSum<T>::LossSum(const Layout<T>& layout, const Examples& examples, Criterion<T> criterion,
                    Team& team)
    : layout_(layout),
      examples_(examples),
      criterion_(criterion),
      team_(team),
      tree_(layout.parameters, team) {}

template <class T>
void LossSum<T>::check_targets(const T* targets, Shape shape) const {
    if (!kernels<T>().within(targets, shape, criterion_.lowest, criterion_.highest)) {
        throw BadData();
    }
    if (layout_.layers.back().activation->couple == nullptr) return;
    // Softmax outputs add up to 1, so its targets must, give or take a few rounded digits.
    T sums[kMaxTileRows] = {};
    for (Index unit = 0; unit < shape.units; ++unit) {
        for (Index i = 0; i < shape.rows; ++i) sums[i] += targets[unit * shape.stride + i];
    }
    for (Index i = 0; i < shape.rows; ++i) {
        if (std::abs(sums[i] - 1) > kSoftmaxTolerance) throw BadData();
    }
}

template <class T>
template <class Carrier>
void LossSum<T>::load(Carrier& carrier, Batch piece, Index* order) const {
    RowSet chosen{piece.first, piece.count};
    if (piece.shuffle) {
        piece.shuffle->list(piece.first, piece.count, order);
        chosen.order = order;
    }
    carrier.load(chosen, !checked_);
    carrier.read(examples_.targets, carrier.targets());
    const Shape shape = carrier.output_shape();
    if (!checked_) check_targets(carrier.targets(), shape);
    T* const weights = carrier.row_weights();
    std::fill_n(weights, shape.rows, T{1});
    std::fill(weights + shape.rows, weights + shape.stride, T{0});
    if (examples_.row_weights == nullptr) return;
    for (Index lane = 0; lane < shape.rows; ++lane) {
        // A single row may fill many lanes.
        weights[lane] = static_cast<T>(examples_.weight(chosen[std::min(lane, piece.count - 1)]));
    }
}

template <class T>
template <class Carrier>
double LossSum<T>::sum_piece(const Pass& pass, Batch piece, Held<Carrier>& held, T* gradient,
                             Store store) {
    Carrier& carrier = *held.carrier;
    Index order[kMaxTileRows];  // sparse rows are read until the backward pass ends
    if (piece.shuffle || piece.first != held.loaded.first || piece.count != held.loaded.count) {
        held.loaded.count = 0;
        load(carrier, piece, order);
        if (!piece.shuffle) held.loaded = piece;
    }
    carrier.forward({pass.parameters, gradient != nullptr, criterion_.loss->takes_logits});
    const double sum =
        criterion_.loss->apply({carrier.outputs(), carrier.targets(), carrier.row_weights(),
                                gradient ? carrier.output_deltas() : nullptr,
                                carrier.output_shape(), criterion_.parameter, pass.scale});
    if (gradient != nullptr) carrier.backward({pass.parameters, gradient, store});
    return sum;
}

template <class T>
double LossSum<T>::sum_row(const Pass& pass, T* gradient) {
    if (!row_.carrier) {
        row_memory_ = Buffer<T>(SingleRow<T>::kParts * SingleRow<T>::size(layout_));
        row_.carrier.emplace(layout_, examples_.inputs, row_memory_.data());
    }
    team_.pace(0, layout_.row_work);
    return sum_piece(pass, pass.batch, row_, gradient, Store::assign);
}

template <class T>
double LossSum<T>::sum_leaf(const Pass& pass, Index leaf, T* gradient, int slot) {
    Index begin = 0, rows = pass.batch.count;
    if (pass.leaves > 1) {
        // Leaves begin on whole vectors. The first, which the calling thread takes, is no shorter
        // than any other, since the workers start later.
        const Index group = kernels<T>().lanes * (pass.leaves > 2 ? 2 : 1),
                    groups = ceil_div(rows, group);
        begin = ceil_div(groups * leaf, pass.leaves) * group;
        rows = std::min(rows, ceil_div(groups * (leaf + 1), pass.leaves) * group) - begin;
    }
    if (slot > 0 && pass.leaves <= 4) prefetch_if_small(pass.parameters, layout_.parameters);
    Held<Sweep<T>>& held = sweeps_[static_cast<std::size_t>(slot)];
    if (!held.carrier) {
        held.carrier.emplace(layout_, examples_.inputs, examples_.inputs.rows, Purpose::kGradient,
                             team_, slot);
    }
    held.carrier->set_shared(pass.shared);
    double sum = 0;
    Store store = Store::assign;
    held.carrier->each_piece(pass.batch.first + begin, rows, [&](Index first, Index count) {
        sum += sum_piece(pass, {first, count, pass.batch.shuffle}, held, gradient, store);
        store = Store::add;
    });
    return sum;
}

template <class T>
double LossSum<T>::sum_tree(Pass pass, T* gradient) {
    const Index rows = pass.batch.count;
    pass.leaves = costs::leaves(layout_, rows, examples_.inputs.relative_cost);
    pass.shared = costs::repays_sharing(layout_, rows, pass.leaves, team_);
    const auto leaf = [&](Index number, T* part, int slot) {
        return sum_leaf(pass, number, part, slot);
    };
    const double work = layout_.row_work * static_cast<double>(rows) * (gradient ? 3 : 1);
    const typename TreeSum<T>::Job job{leaf, pass.leaves, work, pass.shared};
    grow(sweeps_, tree_.threads(job));
    return tree_(job, gradient);
}

template <class T>
double LossSum<T>::operator()(const T* parameters, const Batch& batch, double scale, T* gradient) {
    const Pass pass{parameters, batch, static_cast<T>(scale)};
    const bool single = batch.count == 1 && SingleRow<T>::suits(layout_, examples_.inputs);
    const double sum = single ? sum_row(pass, gradient) : sum_tree(pass, gradient);
    checked_ = checked_ || batch.count == examples_.inputs.rows;
    return sum * scale;
}

template class LossSum<float>;
template class LossSum<double>;

}  // namespace mlpcore
