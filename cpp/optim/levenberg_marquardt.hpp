#pragma once

#include <optional>

#include "optim/cholesky.hpp"
#include "optim/refinement.hpp"
#include "optim/solver.hpp"

namespace mlpcore {

// Solves (JᵀJ + l2 + μI) s = −∇J and steps to w + s. The damping μ rises until that lowers the
// loss, and falls when the loss does about what the quadratic model promised (Nielsen's rule).
template <class T>
class LevenbergMarquardt final : public Solver<T> {
public:
    LevenbergMarquardt(Problem<T>& problem, const Method& method)
        : problem_(problem),
          first_damping_(method.direction["damping"]),
          tune_l2_(method.tune_l2),
          damping_(problem.state.scalar("damping")),
          damping_share_(problem.state.scalar("damping_share", damping_ > 0 ? 0 : first_damping_)),
          line_(problem),
          matrix_(problem.size()),
          cholesky_(problem.size(), problem.team),
          shift_(problem.size()),
          solution_(problem.size()) {}

    Step iterate() override {
        const T* weights = problem_.here.weights.data();
        if (std::is_same_v<T, float> && damping_share_ >= kLeastRoughDamping) {
            problem_.objective.rough_gauss_newton(weights, matrix_);
            if (const Step step = descend(); step.outcome == Step::kTaken) return step;
        }
        problem_.objective.gauss_newton(weights, matrix_);
        return descend();
    }

private:
    // Sums in float32 are wrong by about 1e-7 of JᵀJ's largest element, which this much damping
    // hides. With them throughout, fits of a sine stalled at 3 times the loss.
    static constexpr double kLeastRoughDamping = 1e-5;

    Step descend() {
        double largest = std::numeric_limits<T>::min();
        for (Index i = 0; i < problem_.size(); ++i) largest = std::max(largest, matrix_[i][i]);
        // Less damping than this would vanish in the rounding of the diagonal.
        const double least = 1e-15 * largest;
        double damping = std::max(damping_ > 0 ? damping_ : first_damping_ * largest, least);

        for (double growth = 2; damping < 1e16 * (largest + problem_.l2);
             damping *= growth, growth *= 2) {
            if (!solve(damping)) continue;
            const T* step = line_.direction.data();
            const double promised =
                (damping * problem_.vectors.dot(step, step) - line_.start_slope()) / 2;
            if (promised <= problem_.resolution()) break;
            const double gain = (line_.start_loss() - line_.move(1)) / promised;
            if (!(gain > 0)) continue;
            std::swap(problem_.here, line_.end);
            damping_ = damping * std::max(0.1, 1 - std::pow(2 * gain - 1, 3));
            damping_share_ = damping_ / largest;
            // The evidence rule and held-out rows must see the fit before it takes in the noise.
            // Refinement outruns both: it raised test errors on noisy tables by up to 12%.
            if (tune_l2_) {
                reestimate_l2();
            } else if (!problem_.validated) {
                refine();
            }
            return {Step::kTaken, damping};
        }
        return {Step::kStalled, 0};
    }

    bool solve(double damping) {
        for (const Block& block : problem_.objective.blocks()) {
            std::fill_n(shift_.data() + block.offset, block.size,
                        damping + (block.penalised ? problem_.l2 : 0));
        }
        if (!cholesky_.factor(matrix_, shift_.data())) return false;
        for (Index i = 0; i < problem_.size(); ++i) solution_[i] = -problem_.here.gradient[i];
        cholesky_.solve_lower(solution_.data());
        cholesky_.solve_upper(solution_.data());
        for (Index i = 0; i < problem_.size(); ++i) {
            line_.direction[i] = static_cast<T>(solution_[i]);
        }
        return true;
    }

    // JᵀJ costs about as much as P/10 gradients. On eight tables, P/8 steps reached a loss sooner
    // than P/12 or P/5. The cap bounds L-BFGS's own work, which grows as their square.
    void refine() {
        const Index steps = std::min(problem_.size() / 8, Index{64});
        if (steps == 0) return;
        if (!refinement_) refinement_.emplace(problem_, cholesky_, steps);
        refinement_->follow(line_.end);
    }

    // MacKay's evidence rule. The data determine γ of the parameters, so the weights' variance is
    // ‖W‖²/γ and the noise's is Σe²/(N − γ); l2 is their ratio. γ is counted under the damping,
    // which keeps the penalty small until the fit is good enough to judge the noise.
    void reestimate_l2() {
        cholesky_.inverse_diagonal(solution_.data());
        double determined = 0, determined_weights = 0;
        for (const Block& block : problem_.objective.blocks()) {
            for (Index i = block.offset; i < block.offset + block.size; ++i) {
                const double share = std::max(0.0, 1 - shift_[i] * solution_[i]);
                determined += share;
                if (block.penalised) determined_weights += share;
            }
        }
        const double size =
            Penalty<T>{1}.apply(problem_.vectors, problem_.here.weights.data(), nullptr);
        const double misfit = std::max(0.0, problem_.here.loss - problem_.l2 * size);
        const double spare = std::max(1.0, problem_.objective.residuals() - determined);
        const double l2 = (misfit / spare) / (size / determined_weights);
        if (std::isfinite(l2)) problem_.l2 = l2;
        problem_.evaluate(problem_.here);
    }

    Problem<T>& problem_;
    const double first_damping_;
    const bool tune_l2_;
    double& damping_;
    double& damping_share_;  // of the largest element of the last JᵀJ
    Line<T> line_;
    SquareMatrix matrix_;
    Cholesky cholesky_;
    Buffer<double> shift_, solution_;
    std::optional<Refinement<T>> refinement_;
};

}  // namespace mlpcore
