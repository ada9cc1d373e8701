#include "model/passes/tree_sum.hpp"

#include "model/costs.hpp"

namespace mlpcore {

// Shares out a pass over so many gradients at once.
template <class T>
template <class Visit>
void TreeSum<T>::each_slice(Index gradients, const Visit& visit) {
    constexpr Index kSlice = 4096;
    team_.run(
        ceil_div(size_, kSlice), 8 * static_cast<double>(size_ * gradients),
        [&](Index slice, int) { visit(slice * kSlice, std::min(kSlice, size_ - slice * kSlice)); });
}

template <class T>
double TreeSum<T>::sum_subtree(const Job& job, Index leaf, Index leaves, T* gradient, int slot,
                               std::size_t level) {
    if (leaves == 1) return job.leaf(leaf, gradient, slot);
    const Index half = leaves / 2;
    auto& siblings = siblings_[static_cast<std::size_t>(slot)];
    if (siblings.size() <= level) siblings.resize(level + 1);
    const double left = sum_subtree(job, leaf, half, gradient, slot, level);
    T* sibling = gradient ? siblings[level].reserve(size_) : nullptr;
    const double right = sum_subtree(job, leaf + half, half, sibling, slot, level + 1);
    if (gradient != nullptr) {
        const auto add = [&](Index at, Index count) {
            kernels<T>().combine(gradient + at, 1, gradient + at, 1, sibling + at, count);
        };
        job.shared ? each_slice(2, add) : add(0, size_);
    }
    return left + right;
}

template <class T>
void TreeSum<T>::finish(T* gradient, Index at, Index count) {
    const auto part = [&](Index task) {
        return (task == 0 ? gradient : subtree_gradients_[static_cast<std::size_t>(task)].data()) +
               at;
    };
    for (Index gap = 1; gap < unfinished_; gap *= 2) {
        for (Index task = 0; task < unfinished_; task += 2 * gap) {
            kernels<T>().combine(part(task), 1, part(task), 1, part(task + gap), count);
        }
    }
}

template <class T>
double TreeSum<T>::operator()(const Job& job, T* gradient, bool partly) {
    unfinished_ = 0;
    const int thread_count = threads(job);
    if (thread_count == 1) return sum_subtree(job, 0, job.leaves, gradient, 0, 0);

    const double wanted = costs::subtrees(size_, job.work, thread_count);
    Index tasks = 2;
    while (tasks < job.leaves && static_cast<double>(tasks) < wanted) tasks *= 2;
    grow(siblings_, thread_count);
    grow(subtree_values_, tasks);
    grow(subtree_gradients_, tasks);
    double* values = subtree_values_.data();
    const Index share = job.leaves / tasks;
    team_.run(tasks, job.work, [&](Index task, int slot) {
        Buffer<T>& own = subtree_gradients_[static_cast<std::size_t>(task)];
        T* part = gradient && task > 0 ? own.reserve(size_) : gradient;
        values[task] = sum_subtree(job, task * share, share, part, slot, 0);
    });
    unfinished_ = tasks;
    if (!partly) {
        if (gradient != nullptr)
            each_slice(tasks, [&](Index at, Index count) { finish(gradient, at, count); });
        unfinished_ = 0;
    }
    for (Index gap = 1; gap < tasks; gap *= 2) {
        for (Index task = 0; task < tasks; task += 2 * gap) values[task] += values[task + gap];
    }
    return values[0];
}

template class TreeSum<float>;
template class TreeSum<double>;

}  // namespace mlpcore
