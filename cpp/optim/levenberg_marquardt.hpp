#pragma once

#include "optim/cholesky.hpp"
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
          line_(problem),
          matrix_(problem.size()),
          cholesky_(problem.size(), problem.team),
          shift_(problem.size()),
          solution_(problem.size()) {}

    Step iterate() override {
        problem_.objective.gauss_newton(problem_.here.weights.data(), matrix_);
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
            if (tune_l2_) reestimate_l2();
            return {Step::kTaken, damping};
        }
        return {Step::kStalled, 0};
    }

private:
    bool solve(double damping) {
        for (const Block& block : problem_.objective.blocks()) {
            std::fill_n(shift_.data() + block.offset, block.size,
                        damping + (block.penalised ? problem_.l2 : 0));
        }
        if (!cholesky_.factor(matrix_, shift_.data())) return false;
        for (Index i = 0; i < problem_.size(); ++i) solution_[i] = -problem_.here.gradient[i];
        cholesky_.solve(solution_.data());
        for (Index i = 0; i < problem_.size(); ++i) {
            line_.direction[i] = static_cast<T>(solution_[i]);
        }
        return true;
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
    Line<T> line_;
    SquareMatrix matrix_;
    Cholesky cholesky_;
    Buffer<double> shift_, solution_;
};

}  // namespace mlpcore
