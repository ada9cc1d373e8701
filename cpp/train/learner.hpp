#pragma once

#include "optim/solver.hpp"
#include "train/network_objective.hpp"

namespace mlpcore {

// Weights and an optimiser that take one iteration at a time, each on rows of its own.
template <class T>
class Learner {
public:
    // A method with no batch size takes all the rows in one step.
    Learner(std::shared_ptr<const Layout<T>> layout, const T* weights, Method method, Passes passes,
            State<T> state, Team& team)
        : state_(std::move(state)),
          objective_(std::move(layout), passes, team),
          problem_(objective_, state_, team) {
        if (method.batch_size == 0) method.batch_size = Index{1} << 62;
        method.guarded = true;
        solver_ = make_solver(problem_, method);
        problem_.here.weights.assign(weights);
    }

    // Returns J before the step. If that is not finite, or BadData is thrown, no step is taken.
    template <class Loss>
    double step(const Examples& examples, const Loss& loss) {
        objective_.use(examples, loss);
        solver_->iterate();
        if (std::isfinite(problem_.here.loss)) ++problem_.iteration;
        return problem_.here.loss;
    }

    const Buffer<T>& weights() const { return problem_.here.weights; }
    State<T>& state() { return state_; }

private:
    State<T> state_;
    NetworkObjective<T> objective_;
    Problem<T> problem_;
    std::unique_ptr<Solver<T>> solver_;
};

}  // namespace mlpcore
