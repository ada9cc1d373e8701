#pragma once

#include <optional>
#include <vector>

#include "base/shuffle.hpp"
#include "data/examples.hpp"
#include "model/single_row.hpp"
#include "model/tile.hpp"

namespace mlpcore {

template <class T>
struct Criterion {
    const Loss<T>* loss;
    T parameter;
    T lowest, highest;  // of the targets
};

// Positions [first, first + count) of the rows, in shuffled order if one is given.
struct Batch {
    Index first, count;
    const Shuffle* shuffle = nullptr;
};

// Sums the loss and its gradient over rows.
//
// The rows are cut into 2ᵏ leaves, by the size of the problem alone, and the leaves' sums are added
// in pairs up a binary tree. Threads take whole subtrees. So the result is the same bit for bit on
// any number of them, and rounding error grows with the tree's depth, not with the rows.
template <class T>
class LossSum {
public:
    LossSum(const Architecture<T>& architecture, const Examples& examples, Criterion<T> criterion,
            Team& team);

    // Returns `scale` times the sum, and stores its gradient unless that is null.
    // Throws BadData for inputs that are not finite and for targets out of range.
    double operator()(const T* parameters, const Batch& batch, double scale, T* gradient);

private:
    // A carrier takes rows through the network: a Tile or a SingleRow.
    template <class Carrier>
    struct Held {
        std::optional<Carrier> carrier;
        Batch loaded{0, 0};  // small data are loaded once and stay there
    };

    struct alignas(kCacheLine) Workspace {
        Held<Tile<T>> tile;
        std::vector<Buffer<T>> siblings;  // a gradient for each level of the tree
    };

    struct Pass {
        const T* parameters;
        Batch batch;
        T scale;
        Index leaves = 1;
        bool shared = false;  // the threads take the leaves together, one after another
    };

    Index count_leaves(Index rows) const;
    double sum_row(const Pass& pass, T* gradient);
    double sum_tree(const Pass& pass, T* gradient);
    double sum_subtree(const Pass& pass, Index leaf, Index leaves, T* gradient, int slot,
                       std::size_t level);
    double sum_leaf(const Pass& pass, Index leaf, T* gradient, int slot);
    template <class Carrier>
    double sum_piece(const Pass& pass, Batch piece, Held<Carrier>& held, T* gradient, Store store);
    template <class Carrier>
    void load(Carrier& carrier, Batch piece, Index* order) const;
    void check_targets(const T* targets, Shape shape) const;
    template <class Visit>
    void each_slice(Index gradients, const Visit& visit);
    void add_subtrees(T* gradient, Index tasks);

    const Architecture<T>& architecture_;
    const Examples& examples_;
    const Criterion<T> criterion_;
    Team& team_;
    bool checked_ = false;
    std::vector<Workspace> workspaces_;
    Held<SingleRow<T>> row_;
    Buffer<T> row_memory_;
    std::vector<Buffer<T>> subtree_gradients_;
    std::vector<double> subtree_losses_;
};

}  // namespace mlpcore
