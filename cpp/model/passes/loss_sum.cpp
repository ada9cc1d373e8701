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
LossSum<T>::LossSum(const Layout<T>& layout, const Examples& examples, Team& team)
    : layout_(layout),
      examples_(examples),
      team_(team),
      tree_(layout.parameters, team),
      sweeps_(1) {}

template <class T>
void LossSum<T>::reset(const Rows& inputs, Criterion<T> criterion) {
    criterion_ = criterion;
    checked_ = false;
    prepared_.clear();
    // A sweep suits itself to the count and the kind of its rows.
    const bool alike =
        inputs.rows == examples_.inputs.rows && !inputs.sparse() && !examples_.inputs.sparse();
    for (auto& sweep : sweeps_) {
        if (!alike) sweep.reset();
    }
}

template <class T>
void LossSum<T>::check_targets(const T* targets, Shape shape) const {
    if (!kernels<T>().within(targets, shape, criterion_.lowest, criterion_.highest,
                             criterion_.gaps)) {
        throw BadData();
    }
    if (layout_.layers.back().activation->couple == nullptr || criterion_.lowest < 0) return;
    // Softmax outputs add up to 1, so its targets must, unless they are given derivatives.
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
    const RowSet chosen = piece.rows(order);
    carrier.load(chosen, !checked_);
    carrier.read(examples_.targets, carrier.targets());
    if (!checked_) check_targets(carrier.targets(), carrier.output_shape());
    load_row_weights(carrier, examples_, chosen);
}

template <class T>
template <class Carrier>
double LossSum<T>::sum_loaded(const Pass& pass, Carrier& carrier, T* gradient, Store store) {
    carrier.forward({pass.parameters, gradient != nullptr, criterion_.loss->takes_logits});
    const double sum =
        criterion_.loss->apply({carrier.outputs(), carrier.targets(), carrier.row_weights(),
                                gradient ? carrier.output_deltas() : nullptr,
                                carrier.output_shape(), criterion_.parameter, pass.scale});
    if (gradient == nullptr) return sum;
    carrier.backward({pass.parameters, gradient, store, pass.input_gradient != nullptr});
    return sum;
}

template <class T>
double LossSum<T>::sum_row(const Pass& pass, T* gradient) {
    if (!row_) {
        row_memory_ = Buffer<T>(SingleRow<T>::kParts * SingleRow<T>::size(layout_));
        row_.emplace(layout_, examples_.inputs, row_memory_.data());
    }
    team_.pace(0, layout_.row_work);
    tree_.forget();
    Index order;
    if (!checked_ || examples_.inputs.rows > 1) load(*row_, pass.batch, &order);
    return sum_loaded(pass, *row_, gradient, Store::assign);
}

template <class T>
double LossSum<T>::sum_leaf(const Pass& pass, Index leaf, T* gradient, int slot) {
    const Batch rows =
        pass.batch.part(leaf, pass.leaves, kernels<T>().lanes * (pass.leaves > 2 ? 2 : 1));
    if (slot > 0 && pass.leaves <= 4) prefetch_if_small(pass.parameters, layout_.parameters);
    auto& held = sweeps_[static_cast<std::size_t>(slot)];
    if (!held) {
        held = std::make_unique<Sweep<T>>(
            layout_, examples_.inputs, examples_.inputs.rows,
            pass.input_gradient ? Purpose::kJacobian : Purpose::kGradient, pass.context, team_);
    }
    Sweep<T>& sweep = *held;
    sweep.assign(slot, pass.shared);
    sweep.context = pass.context;
    double sum = 0;
    std::size_t tiles = 0;
    sweep.each_piece(rows.first, rows.count, [&](Index first, Index count) {
        Index order[kMaxTileRows];  // a stand-in reads its rows until the backward pass ends
        bool loaded = false;
        if (pass.prepared && !sweep.reads_table()) {
            auto& rooms = prepared_[static_cast<std::size_t>(leaf)];
            loaded = tiles < rooms.size();
            if (!loaded) rooms.emplace_back(sweep.room_size(), Uninitialised{});
            sweep.use_room(rooms[tiles].data());
            sweep.chosen = {first, count};
        } else {
            sweep.use_room(nullptr);
        }
        if (!loaded) load(sweep, {first, count, rows.shuffle}, order);
        sum += sum_loaded(pass, sweep, gradient, tiles++ == 0 ? Store::assign : Store::add);
        if (pass.input_gradient == nullptr) return;
        sweep.write(sweep.deltas(0), layout_.inputs,
                    matrix(pass.input_gradient, layout_.inputs).from_row(first));
    });
    return sum;
}

template <class T>
double LossSum<T>::sum_tree(Pass pass, T* gradient) {
    const Index rows = pass.batch.count;
    pass.leaves = costs::leaves(layout_, rows, examples_.inputs.relative_cost);
    pass.shared = costs::repays_sharing(layout_, rows, pass.leaves, team_);
    // From the second pass over all rows, since there may never be one.
    pass.prepared = checked_ && rows == examples_.inputs.rows && !pass.batch.shuffle &&
                    costs::repays_preparing(layout_, rows);
    if (pass.prepared) grow(prepared_, pass.leaves);
    const auto leaf = [&](Index number, T* part, int slot) {
        return sum_leaf(pass, number, part, slot);
    };
    const double work = layout_.row_work * static_cast<double>(rows) * (gradient ? 3 : 1);
    const typename TreeSum<T>::Job job{leaf, pass.leaves, work, pass.shared};
    grow(sweeps_, tree_.threads(job));
    return tree_(job, gradient, pass.batch.partly);
}

template <class T>
double LossSum<T>::operator()(const T* parameters, const Context& context, const Batch& batch,
                              double scale, T* gradient, T* input_gradient) {
    const Pass pass{parameters, context, batch, static_cast<T>(scale), input_gradient};
    const bool single = batch.count == 1 && input_gradient == nullptr &&
                        SingleRow<T>::suits(layout_, examples_.inputs, context);
    const double sum = single ? sum_row(pass, gradient) : sum_tree(pass, gradient);
    checked_ = checked_ || batch.count == examples_.inputs.rows;
    return sum * scale;
}

template class LossSum<float>;
template class LossSum<double>;

}  // namespace mlpcore
