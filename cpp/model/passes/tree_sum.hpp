#pragma once

#include <vector>

#include "base/buffer.hpp"
#include "base/team.hpp"

namespace mlpcore {

// Adds up a value and a gradient over 2ᵏ leaves, in pairs up a binary tree. Threads take whole
// subtrees. So the result is the same bit for bit on any number of them, and rounding error grows
// with the tree's depth, not with the rows.
template <class T>
class TreeSum {
public:
    struct Job {
        // leaf(number, gradient, slot) returns its value, and stores its gradient unless null.
        FunctionRef<double(Index, T*, int)> leaf;
        Index leaves;
        double work;
        bool shared;  // the threads take the leaves together, one after another
    };

    TreeSum(Index size, Team& team) : size_(size), team_(team), siblings_(1) {}

    // The leaves' slots are below this.
    int threads(const Job& job) const {
        return job.leaves == 1 || job.shared ? 1 : team_.threads_for(job.work);
    }

    // With `partly`, the top of the tree is left for `finish`.
    double operator()(const Job& job, T* gradient, bool partly = false);

    // Adds the threads' subtrees up, for a part of the gradient. Call it once for each part.
    void finish(T* gradient, Index at, Index count);
    void forget() { unfinished_ = 0; }

private:
    double sum_subtree(const Job& job, Index leaf, Index leaves, T* gradient, int slot,
                       std::size_t level);
    template <class Visit>
    void each_slice(Index gradients, const Visit& visit);

    const Index size_;
    Team& team_;
    Index unfinished_ = 0;                          // subtrees
    std::vector<std::vector<Buffer<T>>> siblings_;  // each thread's gradient for each level
    std::vector<Buffer<T>> subtree_gradients_;
    std::vector<double> subtree_values_;
};

template <class Items>
void grow(Items& items, Index size) {
    if (static_cast<Index>(items.size()) < size) items.resize(static_cast<std::size_t>(size));
}

}  // namespace mlpcore
