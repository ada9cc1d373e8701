#pragma once

#include <functional>

#include "model/passes/batch.hpp"
#include "model/passes/tree_sum.hpp"
#include "model/sweep.hpp"

namespace mlpcore {

// From the row-major outputs of some rows, it returns their weighted loss, and unless `slopes` is
// null stores there each row's derivatives by its outputs. It runs on the calling thread.
template <class T>
using CallerLoss = std::function<double(RowSet rows, const T* outputs, T* slopes)>;

// Does LossSum's job for a loss that the core does not know. Each call of that is costly, so it
// gets a block of many tiles, which wait between their forward and backward passes.
template <class T>
class CallerSum {
public:
    CallerSum(const Layout<T>& layout, const Examples& examples, CallerLoss<T> loss, Team& team);

    double operator()(const T* parameters, const Context& context, const Batch& batch, double scale,
                      T* gradient);

private:
    double sum_block(const T* parameters, const Context& context, Batch block, T scale,
                     T* gradient);

    const Layout<T>& layout_;
    const Examples& examples_;
    const CallerLoss<T> loss_;
    Team& team_;
    TreeSum<T> tree_;
    std::vector<std::unique_ptr<Sweep<T>>> sweeps_;
    Buffer<Index> order_;
    Buffer<T> outputs_, slopes_, block_gradient_;
};

}  // namespace mlpcore
