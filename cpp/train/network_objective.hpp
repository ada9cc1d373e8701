#pragma once

#include <optional>

#include "model/passes/caller_sum.hpp"
#include "model/passes/gauss_newton.hpp"
#include "model/passes/loss_sum.hpp"
#include "optim/objective.hpp"

namespace mlpcore {

// How the rows are taken. The names are those of Python's `Passes`.
struct Passes {
    bool summed = false;  // J is the sum over rows, and not the mean
    bool shuffled = true;
    double dropout = 0;  // on batches
    bool bfloat16 = false;
};

// A network's loss on its examples, as a function of its parameters.
template <class T>
class NetworkObjective final : public Objective<T> {
public:
    NetworkObjective(std::shared_ptr<const Layout<T>> layout, Passes passes, Team& team)
        : layout_(std::move(layout)),
          passes_(passes),
          team_(team),
          loss_sum_(*layout_, examples_, team) {}

    // One of these must come first. Either may be called again, with other rows.
    void use(const Examples& examples, Criterion<T> criterion) {
        if (examples.targets.width() != layout_->outputs ||
            examples.targets.rows != examples.inputs.rows) {
            throw std::invalid_argument("the targets do not fit the network");
        }
        hold(examples, criterion);
    }

    // The targets are then the caller's affair.
    void use(const Examples& examples, CallerLoss<T> loss) {
        hold(examples, {});
        caller_sum_.emplace(*layout_, examples_, std::move(loss), team_);
    }

    const std::vector<Block>& blocks() const override { return layout_->blocks; }
    Index rows() const override { return examples_.inputs.rows; }

    // Weights above 1 count as repeated rows. Smaller ones only rank the rows.
    double residuals() const override {
        const Index gaps = gauss_newton_ ? gauss_newton_->gaps() : 0;
        return static_cast<double>(rows() * layout_->outputs - gaps) /
               std::min(examples_.weight_scale, 1.0);
    }

    double evaluate(const T* weights, T* gradient) override {
        return sum(weights, {}, {0, rows()}, gradient);
    }

    // With the gradient, it stores each row's derivatives by its inputs.
    void backward(const T* weights, T* gradient, T* input_gradient) {
        loss_sum_(weights, {}, {0, rows()}, scale(rows()), gradient, input_gradient);
    }

    double evaluate_batch(const T* weights, T* gradient, const BatchChoice& choice) override {
        // Streams from 2³² up are apart from those that draw initial weights.
        const auto epoch = static_cast<std::uint64_t>(choice.epoch);
        if (passes_.shuffled && choice.first == 0) {
            const bool may_be_on_disk = rows() * layout_->inputs >= Index{1} << 26;
            shuffle_.emplace(rows(), may_be_on_disk, Generator(choice.seed, (1ull << 32) + epoch));
        }
        Context context;
        context.dropout = passes_.dropout;
        if (context.dropout > 0) context.key = Generator(choice.seed, (1ull << 62) + epoch).next();
        return sum(weights, context,
                   {choice.first, choice.count, shuffle_ ? &*shuffle_ : nullptr, choice.partly},
                   gradient);
    }

    void finish_gradient(T* gradient, Index at, Index count) override {
        loss_sum_.finish(gradient, at, count);
    }

    void gauss_newton(const T* weights, SquareMatrix& result) override {
        curvature().template sum<double>(weights, scale(rows()), result);
    }

    void rough_gauss_newton(const T* weights, SquareMatrix& result) override {
        curvature().template sum<T>(weights, scale(rows()), result);
    }

private:
    GaussNewton<T>& curvature() {
        if (caller_sum_) throw std::invalid_argument("direction 'lm' needs the squared loss");
        if (!gauss_newton_) gauss_newton_.emplace(*layout_, examples_, team_);
        return *gauss_newton_;
    }

    void hold(const Examples& examples, Criterion<T> criterion) {
        if (examples.inputs.width() != layout_->inputs || examples.inputs.rows < 1) {
            throw std::invalid_argument("the inputs do not fit the network");
        }
        loss_sum_.reset(examples.inputs, criterion);
        caller_sum_.reset();
        examples_ = examples;
    }

    double scale(Index count) const {
        return passes_.summed ? 1 / examples_.weight_scale : 1 / static_cast<double>(count);
    }

    double sum(const T* weights, Context context, const Batch& batch, T* gradient) {
        if (passes_.bfloat16)
            context.packed = layout_->pack(weights, gradient != nullptr, packed_, team_);
        return caller_sum_ ? (*caller_sum_)(weights, context, batch, scale(batch.count), gradient)
                           : loss_sum_(weights, context, batch, scale(batch.count), gradient);
    }

    const std::shared_ptr<const Layout<T>> layout_;
    const Passes passes_;
    Team& team_;
    Examples examples_;
    LossSum<T> loss_sum_;
    std::optional<CallerSum<T>> caller_sum_;
    std::optional<Shuffle> shuffle_;
    std::optional<GaussNewton<T>> gauss_newton_;
    Buffer<float> packed_;
};

}  // namespace mlpcore
