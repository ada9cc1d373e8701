#pragma once

#include "optim/cholesky.hpp"
#include "optim/lbfgs.hpp"
#include "optim/wolfe.hpp"

namespace mlpcore {

// A problem's J as a function of z, where w = origin + U⁻¹z. If UᵀU is near J's Hessian, then in z
// the Hessian is near the identity.
template <class T>
class Whitened final : public Objective<T> {
public:
    Whitened(Problem<T>& problem, const Cholesky& cholesky)
        : origin(problem.size()),
          latest(problem.size()),
          problem_(problem),
          cholesky_(cholesky),
          work_(problem.size()) {}

    const std::vector<Block>& blocks() const override { return problem_.objective.blocks(); }
    Index rows() const override { return problem_.objective.rows(); }
    double residuals() const override { return problem_.objective.residuals(); }
    void gauss_newton(const T*, SquareMatrix&) override {
        throw std::logic_error("a whitened objective has only a gradient");
    }

    double evaluate(const T* z, T* gradient) override {
        std::copy_n(z, work_.size(), work_.data());
        cholesky_.solve_upper(work_.data());
        for (Index i = 0; i < work_.size(); ++i) {
            latest.weights[i] = static_cast<T>(origin[i] + work_[i]);
        }
        problem_.evaluate(latest);
        if (gradient != nullptr) whiten(latest.gradient, gradient);
        return latest.loss;
    }

    // From a gradient by w to the gradient by z.
    void whiten(const Buffer<T>& gradient, T* result) {
        std::copy_n(gradient.data(), work_.size(), work_.data());
        cholesky_.solve_lower(work_.data());
        for (Index i = 0; i < work_.size(); ++i) result[i] = static_cast<T>(work_[i]);
    }

    Buffer<T> origin;
    Point<T> latest;  // the last to be evaluated, in w

private:
    Problem<T>& problem_;
    const Cholesky& cholesky_;
    Buffer<double> work_;
};

// Follows a step of Levenberg-Marquardt with steps of L-BFGS that its factorisation preconditions.
// They cost only a gradient each, and learn the curvature that JᵀJ leaves out, which is large where
// the residuals are. Nothing is remembered from one call to the next.
template <class T>
class Refinement {
public:
    Refinement(Problem<T>& problem, const Cholesky& cholesky, Index steps)
        : problem_(problem),
          steps_(steps),
          whitened_(problem, cholesky),
          inner_(whitened_, state_, problem.team),
          line_(inner_),
          lbfgs_(inner_, {"lbfgs", {{"memory", static_cast<double>(steps)}}, {}}),
          wolfe_(inner_, {"wolfe", {{"decrease", 1e-4}, {"curvature", 0.9}}, {}}) {}

    // The current point must be the end of the step −(UᵀU)⁻¹∇J from `before`.
    void follow(const Point<T>& before) {
        whitened_.origin.assign(problem_.here.weights.data());
        inner_.here.weights.fill(0);
        inner_.here.loss = problem_.here.loss;
        whitened_.whiten(problem_.here.gradient, inner_.here.gradient.data());
        // In z that step was minus the gradient, and it ended at zero.
        whitened_.whiten(before.gradient, line_.end.gradient.data());
        line_.end.weights.assign(line_.end.gradient.data());

        lbfgs_.restart();
        for (Index step = 0; step < steps_; ++step) {
            lbfgs_.accepted(line_.end, nullptr);
            lbfgs_.propose(line_.direction.data());
            if (wolfe_.choose(line_, true).outcome != Step::kTaken) return;
            std::swap(inner_.here, line_.end);
            std::swap(problem_.here, whitened_.latest);
        }
    }

private:
    Problem<T>& problem_;
    const Index steps_;
    Whitened<T> whitened_;
    State<T> state_;
    Problem<T> inner_;
    Line<T> line_;
    Lbfgs<T> lbfgs_;
    Wolfe<T> wolfe_;
};

}  // namespace mlpcore
