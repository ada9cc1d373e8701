#pragma once

#include <optional>
#include <vector>

#include "model/passes/batch.hpp"
#include "model/passes/tree_sum.hpp"
#include "model/single_row.hpp"
#include "model/sweep.hpp"

namespace mlpcore {

template <class T>
struct Criterion {
    const Loss<T>* loss;
    T parameter;
    T lowest, highest;  // of the targets
    bool gaps = false;  // whether they may be NaN
};

// Sums the loss and its gradient over rows, which it cuts into leaves by the problem's size alone.
template <class T>
class LossSum {
public:
    LossSum(const Layout<T>& layout, const Examples& examples, Team& team);

    // Must be called before the examples change to these inputs.
    void reset(const Rows& inputs, Criterion<T> criterion);

    // Returns `scale` times the sum, and stores its gradients unless they are null.
    // Throws BadData for inputs that are not finite and for targets out of range.
    double operator()(const T* parameters, const Context& context, const Batch& batch, double scale,
                      T* gradient, T* input_gradient = nullptr);

    void finish(T* gradient, Index at, Index count) { tree_.finish(gradient, at, count); }

private:
    struct Pass {
        const T* parameters;
        const Context& context;
        Batch batch;
        T scale;
        T* input_gradient;
        Index leaves = 1;
        bool shared = false;
        bool prepared = false;  // the rows may stay in `prepared_`
    };

    double sum_row(const Pass& pass, T* gradient);
    double sum_tree(Pass pass, T* gradient);
    double sum_leaf(const Pass& pass, Index leaf, T* gradient, int slot);
    // A carrier takes rows through the network: a Sweep or a SingleRow.
    template <class Carrier>
    double sum_loaded(const Pass& pass, Carrier& carrier, T* gradient, Store store);
    template <class Carrier>
    void load(Carrier& carrier, Batch piece, Index* order) const;
    void check_targets(const T* targets, Shape shape) const;

    const Layout<T>& layout_;
    const Examples& examples_;
    Criterion<T> criterion_{};
    Team& team_;
    bool checked_ = false;
    TreeSum<T> tree_;
    std::vector<std::unique_ptr<Sweep<T>>> sweeps_;  // for each thread
    std::vector<std::vector<Buffer<T>>> prepared_;   // the rooms of each leaf's tiles
    std::optional<SingleRow<T>> row_;
    Buffer<T> row_memory_;
};

}  // namespace mlpcore
