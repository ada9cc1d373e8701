#include "model/loss_sum.hpp"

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
LossSum<T>::LossSum(const Architecture<T>& architecture, const Examples& examples,
                    Criterion<T> criterion, Team& team)
    : architecture_(architecture), examples_(examples), criterion_(criterion), team_(team) {}

// Each leaf costs one pass over the gradient, about as much as 4 to 8 dense rows. The first split
// is the most useful, so it may leave fewer rows to a leaf than the later ones.
template <class T>
Index LossSum<T>::count_leaves(Index rows) const {
    const Index most = architecture_.parameters > 1'000'000 ? 64 : 1024;  // levels cost memory
    Index leaves = 1;
    for (; leaves < most; leaves *= 2) {
        const double half =
            static_cast<double>(rows / (2 * leaves)) * examples_.inputs.relative_cost;
        const double work = 3 * architecture_.row_work * half;
        if (leaves == 1 ? half < 48 || work < 3 * kMicrosecond
                        : half < 128 || work < 8 * kMicrosecond)
            break;
    }
    return leaves;
}

template <class T>
void LossSum<T>::check_targets(Tile<T>& tile) const {
    const Shape shape = tile.shape(architecture_.outputs);
    if (!kernels<T>().within(tile.targets(), shape, criterion_.lowest, criterion_.highest))
        throw BadData();
    if (architecture_.layers.back().activation->couple == nullptr) return;
    // Softmax outputs add up to 1, so its targets must, give or take a few rounded digits.
    T sums[kMaxTileRows] = {};
    for (Index unit = 0; unit < shape.units; ++unit) {
        for (Index i = 0; i < shape.rows; ++i) sums[i] += tile.targets()[unit * shape.stride + i];
    }
    for (Index i = 0; i < shape.rows; ++i) {
        if (std::abs(sums[i] - 1) > static_cast<T>(0.02)) throw BadData();
    }
}

template <class T>
void LossSum<T>::load(Workspace& workspace, Batch piece, Index* order) {
    Batch& loaded = workspace.loaded;
    if (!piece.shuffle && piece.first == loaded.first && piece.count == loaded.count) return;
    loaded.count = 0;
    RowSet chosen{piece.first, piece.count};
    if (piece.shuffle) {
        for (Index i = 0; i < piece.count; ++i) order[i] = (*piece.shuffle)(piece.first + i);
        chosen.order = order;
    }
    Tile<T>& tile = *workspace.tile;
    tile.load(chosen, !checked_);
    tile.read(examples_.targets, tile.targets());
    if (!checked_) check_targets(tile);
    T* weights = tile.row_weights();
    if (examples_.row_weights == nullptr) {
        std::fill_n(weights, piece.count, T{1});
    } else {
        for (Index i = 0; i < piece.count; ++i)
            weights[i] = static_cast<T>(examples_.weight(chosen[i]));
    }
    std::fill(weights + piece.count, weights + tile.stride(), T{0});
    if (!piece.shuffle) loaded = piece;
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
    Workspace& workspace = workspaces_[static_cast<std::size_t>(slot)];
    if (!workspace.tile) {
        workspace.tile =
            std::make_unique<Tile<T>>(architecture_, examples_.inputs, examples_.inputs.rows,
                                      Tile<T>::kGradient, team_, slot);
    }
    Tile<T>& tile = *workspace.tile;
    double sum = 0;
    Store store = Store::assign;
    Index order[kMaxTileRows];
    tile.each_piece(pass.batch.first + begin, rows, [&](Index first, Index count) {
        load(workspace, {first, count, pass.batch.shuffle}, order);
        tile.forward(pass.parameters, gradient != nullptr, criterion_.loss->takes_logits);
        sum += criterion_.loss->apply({tile.outputs(), tile.targets(), tile.row_weights(),
                                       gradient ? tile.output_deltas() : nullptr,
                                       tile.shape(architecture_.outputs), criterion_.parameter,
                                       pass.scale});
        if (gradient != nullptr) tile.backward(pass.parameters, gradient, store);
        store = Store::add;
    });
    return sum;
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
    if (gradient != nullptr) kernels<T>().combine(gradient, 1, gradient, 1, sibling, size);
    return left + right;
}

// The top of the tree, shared out by slices of the gradient.
template <class T>
void LossSum<T>::add_subtrees(T* gradient, Index tasks) {
    constexpr Index kSlice = 4096;
    const Index size = architecture_.parameters;
    const auto part = [&](Index task) {
        return task == 0 ? gradient : subtree_gradients_[static_cast<std::size_t>(task)].data();
    };
    team_.run(ceil_div(size, kSlice), 8 * static_cast<double>(size * tasks), [&](Index slice, int) {
        const Index at = slice * kSlice, count = std::min(kSlice, size - at);
        for (Index gap = 1; gap < tasks; gap *= 2) {
            for (Index task = 0; task < tasks; task += 2 * gap) {
                kernels<T>().combine(part(task) + at, 1, part(task) + at, 1, part(task + gap) + at,
                                     count);
            }
        }
    });
}

template <class T>
double LossSum<T>::operator()(const T* parameters, Batch batch, double scale, T* gradient) {
    const Pass pass{parameters, batch, static_cast<T>(scale), count_leaves(batch.count)};
    const double work =
        architecture_.row_work * static_cast<double>(batch.count) * (gradient ? 3 : 1);
    const int threads = pass.leaves == 1 ? 1 : team_.threads_for(work);
    if (workspaces_.size() < static_cast<std::size_t>(threads))
        workspaces_.resize(static_cast<std::size_t>(threads));

    double sum;
    if (threads == 1) {
        sum = sum_subtree(pass, 0, pass.leaves, gradient, 0, 0);
    } else {
        // Spare tasks even out the threads' loads, but each needs a gradient of its own.
        const double spare = architecture_.parameters > 1'000'000 ? 1 : 8;
        const double wanted =
            std::clamp(work / (100 * kMicrosecond), 1.0 * threads, spare * threads);
        Index tasks = 2;
        while (tasks < pass.leaves && static_cast<double>(tasks) < wanted) tasks *= 2;
        if (subtree_losses_.size() < static_cast<std::size_t>(tasks)) {
            subtree_losses_.resize(static_cast<std::size_t>(tasks));
            subtree_gradients_.resize(static_cast<std::size_t>(tasks));
        }
        double* losses = subtree_losses_.data();
        const Index share = pass.leaves / tasks;
        team_.run(tasks, work, [&](Index task, int slot) {
            Buffer<T>& own = subtree_gradients_[static_cast<std::size_t>(task)];
            T* part = gradient && task > 0 ? own.reserve(architecture_.parameters) : gradient;
            if (task > 0) prefetch_if_small(parameters, architecture_.parameters);
            losses[task] = sum_subtree(pass, task * share, share, part, slot, 0);
        });
        if (gradient != nullptr) add_subtrees(gradient, tasks);
        for (Index gap = 1; gap < tasks; gap *= 2) {
            for (Index task = 0; task < tasks; task += 2 * gap) losses[task] += losses[task + gap];
        }
        sum = losses[0];
    }
    checked_ = checked_ || batch.count == examples_.inputs.rows;
    return sum * scale;
}

template class LossSum<float>;
template class LossSum<double>;

}  // namespace mlpcore
