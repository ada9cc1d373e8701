#include "model/loss_sum.hpp"

#include <cmath>

namespace mlpcore {
namespace {

// Each leaf costs one pass over the gradient, about as much as 4 to 8 dense rows. The first split
// is the most useful, so it may leave fewer rows to a leaf than the later ones.
constexpr Index kFirstLeafRows = 48, kLeafRows = 128;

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

template <class Items>
void grow(Items& items, Index size) {
    if (static_cast<Index>(items.size()) < size) items.resize(static_cast<std::size_t>(size));
}

}  // namespace

template <class T>
LossSum<T>::LossSum(const Architecture<T>& architecture, const Examples& examples,
                    Criterion<T> criterion, Team& team)
    : architecture_(architecture),
      examples_(examples),
      criterion_(criterion),
      team_(team),
      workspaces_(1) {}

template <class T>
Index LossSum<T>::count_leaves(Index rows) const {
    if (rows < 2 * kFirstLeafRows) return 1;
    const Index most = architecture_.parameters > 1'000'000 ? 64 : 1024;  // levels cost memory
    Index leaves = 1;
    for (; leaves < most; leaves *= 2) {
        const double half =
            static_cast<double>(rows / (2 * leaves)) * examples_.inputs.relative_cost;
        const double work = 3 * architecture_.row_work * half;
        if (leaves == 1 ? half < kFirstLeafRows || work < 3 * kMicrosecond
                        : half < kLeafRows || work < 8 * kMicrosecond) {
            break;
        }
    }
    return leaves;
}

template <class T>
void LossSum<T>::check_targets(const T* targets, Shape shape) const {
    if (!kernels<T>().within(targets, shape, criterion_.lowest, criterion_.highest)) {
        throw BadData();
    }
    if (architecture_.layers.back().activation->couple == nullptr) return;
    // Softmax outputs add up to 1, so its targets must, give or take a few rounded digits.
    T sums[kMaxTileRows] = {};
    for (Index unit = 0; unit < shape.units; ++unit) {
        for (Index i = 0; i < shape.rows; ++i) sums[i] += targets[unit * shape.stride + i];
    }
    for (Index i = 0; i < shape.rows; ++i) {
        if (std::abs(sums[i] - 1) > static_cast<T>(0.02)) throw BadData();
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
    carrier.forward(pass.parameters, gradient != nullptr, criterion_.loss->takes_logits);
    const double sum =
        criterion_.loss->apply({carrier.outputs(), carrier.targets(), carrier.row_weights(),
                                gradient ? carrier.output_deltas() : nullptr,
                                carrier.output_shape(), criterion_.parameter, pass.scale});
    if (gradient != nullptr) carrier.backward(pass.parameters, gradient, store);
    return sum;
}

template <class T>
double LossSum<T>::sum_row(const Pass& pass, T* gradient) {
    if (!row_.carrier) {
        row_memory_ = Buffer<T>(SingleRow<T>::kParts * SingleRow<T>::size(architecture_));
        row_.carrier.emplace(architecture_, examples_.inputs, row_memory_.data());
    }
    team_.pace(0, architecture_.row_work);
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
    Held<Tile<T>>& held = workspaces_[static_cast<std::size_t>(slot)].tile;
    if (!held.carrier) {
        held.carrier.emplace(architecture_, examples_.inputs, examples_.inputs.rows,
                             Tile<T>::kGradient, team_, slot);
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

// Shares out a pass over so many gradients at once.
template <class T>
template <class Visit>
void LossSum<T>::each_slice(Index gradients, const Visit& visit) {
    constexpr Index kSlice = 4096;
    const Index size = architecture_.parameters;
    team_.run(
        ceil_div(size, kSlice), 8 * static_cast<double>(size * gradients),
        [&](Index slice, int) { visit(slice * kSlice, std::min(kSlice, size - slice * kSlice)); });
}

template <class T>
double LossSum<T>::sum_subtree(const Pass& pass, Index leaf, Index leaves, T* gradient, int slot,
                               std::size_t level) {
    if (leaves == 1) return sum_leaf(pass, leaf, gradient, slot);
    const Index half = leaves / 2, size = architecture_.parameters;
    auto& siblings = workspaces_[static_cast<std::size_t>(slot)].siblings;
    if (siblings.size() <= level) siblings.resize(level + 1);
    const double left = sum_subtree(pass, leaf, half, gradient, slot, level);
    T* sibling = gradient ? siblings[level].reserve(size) : nullptr;
    const double right = sum_subtree(pass, leaf + half, half, sibling, slot, level + 1);
    if (gradient != nullptr) {
        const auto add = [&](Index at, Index count) {
            kernels<T>().combine(gradient + at, 1, gradient + at, 1, sibling + at, count);
        };
        pass.shared ? each_slice(2, add) : add(0, size);
    }
    return left + right;
}

// The top of the tree.
template <class T>
void LossSum<T>::add_subtrees(T* gradient, Index tasks) {
    const auto part = [&](Index task) {
        return task == 0 ? gradient : subtree_gradients_[static_cast<std::size_t>(task)].data();
    };
    each_slice(tasks, [&](Index at, Index count) {
        for (Index gap = 1; gap < tasks; gap *= 2) {
            for (Index task = 0; task < tasks; task += 2 * gap) {
                kernels<T>().combine(part(task) + at, 1, part(task) + at, 1, part(task + gap) + at,
                                     count);
            }
        }
    });
}

template <class T>
double LossSum<T>::sum_tree(const Pass& pass, T* gradient) {
    const double work =
        architecture_.row_work * static_cast<double>(pass.batch.count) * (gradient ? 3 : 1);
    const int threads = pass.leaves == 1 || pass.shared ? 1 : team_.threads_for(work);
    if (threads == 1) return sum_subtree(pass, 0, pass.leaves, gradient, 0, 0);

    // Spare tasks even out the threads' loads, but each needs a gradient of its own.
    const double spare = architecture_.parameters > 1'000'000 ? 1 : 8;
    const double wanted = std::clamp(work / (100 * kMicrosecond), 1.0 * threads, spare * threads);
    Index tasks = 2;
    while (tasks < pass.leaves && static_cast<double>(tasks) < wanted) tasks *= 2;
    grow(workspaces_, threads);
    grow(subtree_losses_, tasks);
    grow(subtree_gradients_, tasks);
    double* losses = subtree_losses_.data();
    const Index share = pass.leaves / tasks;
    team_.run(tasks, work, [&](Index task, int slot) {
        Buffer<T>& own = subtree_gradients_[static_cast<std::size_t>(task)];
        T* part = gradient && task > 0 ? own.reserve(architecture_.parameters) : gradient;
        if (task > 0) prefetch_if_small(pass.parameters, architecture_.parameters);
        losses[task] = sum_subtree(pass, task * share, share, part, slot, 0);
    });
    if (gradient != nullptr) add_subtrees(gradient, tasks);
    for (Index gap = 1; gap < tasks; gap *= 2) {
        for (Index task = 0; task < tasks; task += 2 * gap) losses[task] += losses[task + gap];
    }
    return losses[0];
}

template <class T>
double LossSum<T>::operator()(const T* parameters, const Batch& batch, double scale, T* gradient) {
    Pass pass{parameters, batch, static_cast<T>(scale)};
    const bool single = batch.count == 1 && SingleRow<T>::suits(architecture_, examples_.inputs);
    if (!single) {
        pass.leaves = count_leaves(batch.count);
        pass.shared = Tile<T>::repays_sharing(architecture_, batch.count, pass.leaves, team_);
    }
    const double sum = single ? sum_row(pass, gradient) : sum_tree(pass, gradient);
    checked_ = checked_ || batch.count == examples_.inputs.rows;
    return sum * scale;
}

template class LossSum<float>;
template class LossSum<double>;

}  // namespace mlpcore
