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

private:
    // A carrier takes rows through the network: a Sweep or a SingleRow.
    template <class Carrier>
    struct alignas(kCacheLine) Held {
        std::optional<Carrier> carrier;
        Batch loaded{0, 0};  // small data are loaded once and stay there
    };

    struct Pass {
        const T* parameters;
        const Context& context;
        Batch batch;
        T scale;
        T* input_gradient;
        Index leaves = 1;
        bool shared = false;
    };

    double sum_row(const Pass& pass, T* gradient);
    double sum_tree(Pass pass, T* gradient);
    double sum_leaf(const Pass& pass, Index leaf, T* gradient, int slot);
    template <class Carrier>
    double sum_piece(const Pass& pass, Batch piece, Held<Carrier>& held, T* gradient, Store store);
    template <class Carrier>
    void load(Carrier& carrier, Batch piece, Index* order) const;
    void check_targets(const T* targets, Shape shape) const;

    const Layout<T>& layout_;
    const Examples& examples_;
    Criterion<T> criterion_{};
    Team& team_;
    bool checked_ = false;
    TreeSum<T> tree_;
    std::vector<Held<Sweep<T>>> sweeps_;  // for each thread
    Held<SingleRow<T>> row_;
    Buffer<T> row_memory_;
};

}  // namespace mlpcore
