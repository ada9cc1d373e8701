#pragma once

#include "optim/direction.hpp"
#include "optim/solver.hpp"

namespace mlpcore {

// w ← w + α s, with s from a direction and α from a step rule.
template <class T>
class LineSolver final : public Solver<T> {
public:
    LineSolver(Problem<T>& problem, std::unique_ptr<Direction<T>> direction,
               std::unique_ptr<StepRule<T>> rule)
        : problem_(problem),
          direction_(std::move(direction)),
          rule_(std::move(rule)),
          line_(problem) {}

    Step iterate() override {
        Step step = attempt();
        if (step.outcome == Step::kStalled && direction_->restart()) step = attempt();
        if (step.outcome == Step::kTaken) {
            std::swap(problem_.here, line_.end);
            direction_->accepted(line_.end, line_.direction.data());
        } else if (step.outcome == Step::kUndone) {
            direction_->rejected();
        }
        return step;
    }

private:
    Step attempt() {
        direction_->propose(line_.direction.data());
        return rule_->choose(line_, direction_->scaled());
    }

    Problem<T>& problem_;
    const std::unique_ptr<Direction<T>> direction_;
    const std::unique_ptr<StepRule<T>> rule_;
    Line<T> line_;
};

}  // namespace mlpcore
