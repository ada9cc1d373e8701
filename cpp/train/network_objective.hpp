#pragma once

#include <optional>

#include "model/passes/gauss_newton.hpp"
#include "model/passes/loss_sum.hpp"
#include "optim/objective.hpp"

namespace mlpcore {

// A network's loss on its examples, as a function of its parameters.
template <class T>
class NetworkObjective final : public Objective<T> {
public:
    // The mean over rows, or with `summed` the sum. Without `shuffled`, batches keep the rows'
    // order.
    NetworkObjective(std::shared_ptr<const Layout<T>> layout, const Examples& examples,
                     Criterion<T> criterion, bool summed, bool shuffled, Team& team)
        : layout_(std::move(layout)),
          examples_(examples),
          summed_(summed),
          shuffled_(shuffled),
          team_(team),
          loss_sum_(*layout_, examples_, criterion, team) {
        const Rows &inputs = examples.inputs, &targets = examples.targets;
        if (inputs.width() != layout_->inputs || targets.width() != layout_->outputs ||
            inputs.rows != targets.rows || inputs.rows < 1) {
            throw std::invalid_argument("the data do not fit the network");
        }
    }

    const std::vector<Block>& blocks() const override { return layout_->blocks; }
    Index rows() const override { return examples_.inputs.rows; }

    // Weights above 1 count as repeated rows. Smaller ones only rank the rows.
    double residuals() const override {
        return static_cast<double>(rows() * layout_->outputs) /
               std::min(examples_.weight_scale, 1.0);
    }

    double evaluate(const T* weights, T* gradient) override {
        return loss_sum_(weights, {0, rows()}, scale(rows()), gradient);
    }

    double evaluate_batch(const T* weights, T* gradient, const BatchChoice& choice) override {
        if (shuffled_ && choice.first == 0) {
            // Streams from 2³² up are apart from those that draw initial weights.
            const auto stream = (std::uint64_t{1} << 32) + static_cast<std::uint64_t>(choice.epoch);
            const bool may_be_on_disk = rows() * layout_->inputs >= Index{1} << 26;
            shuffle_.emplace(rows(), may_be_on_disk, Generator(choice.seed, stream));
        }
        const Batch batch{choice.first, choice.count, shuffle_ ? &*shuffle_ : nullptr};
        return loss_sum_(weights, batch, scale(choice.count), gradient);
    }

    void gauss_newton(const T* weights, SquareMatrix& result) override {
        if (!gauss_newton_) gauss_newton_.emplace(*layout_, examples_, team_);
        (*gauss_newton_)(weights, scale(rows()), result);
    }

private:
    double scale(Index count) const {
        return summed_ ? 1 / examples_.weight_scale : 1 / static_cast<double>(count);
    }

    const std::shared_ptr<const Layout<T>> layout_;
    const Examples examples_;
    const bool summed_, shuffled_;
    Team& team_;
    LossSum<T> loss_sum_;
    std::optional<Shuffle> shuffle_;
    std::optional<GaussNewton<T>> gauss_newton_;
};

}  // namespace mlpcore
