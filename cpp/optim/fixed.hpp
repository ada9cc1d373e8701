#pragma once

#include <algorithm>
#include <functional>

#include "optim/schedule.hpp"
#include "optim/step_rule.hpp"

namespace mlpcore {

// α is given for each block, and the loss has no say in it.
template <class T>
class Fixed final : public StepRule<T> {
public:
    Fixed(Problem<T>& problem, const Settings& settings)
        : rates_(settings.rates),
          uniform_(std::adjacent_find(rates_.begin(), rates_.end(), std::not_equal_to()) ==
                   rates_.end()),
          schedule_(settings),
          iteration_(problem.iteration),
          user_scale_(problem.state.scalar("rate_scale", 1)) {
        if (rates_.size() != problem.objective.blocks().size()) {
            throw std::invalid_argument("Fixed needs a rate for each block");
        }
    }

    // Sets the rates for a step that covers the given part of this iteration.
    void advance(double from, double to) {
        scale_ = user_scale_ * schedule_(iteration_ + from, iteration_ + to);
    }

    double rate(std::size_t block) const { return scale_ * rates_[block]; }

    Step choose(Line<T>& line, bool) override {
        advance(0, 1);
        if (uniform_) {
            line.move(rate(0));
        } else {
            line.move_blocks([this](std::size_t block) { return rate(block); });
        }
        return {Step::kTaken, rate(0)};
    }

private:
    const std::vector<double> rates_;
    const bool uniform_;
    const Schedule schedule_;
    const double &iteration_, &user_scale_;
    double scale_ = 1;
};

}  // namespace mlpcore
