#pragma once

#include "optim/settings.hpp"
#include "optim/step_rule.hpp"

namespace mlpcore {

// With the error ε = √J: if εₜ > k_w εₜ₋₁ then α ← ρ_d α, and otherwise α ← ρ_i α.
template <class T>
class Adaptive final : public StepRule<T> {
public:
    Adaptive(Problem<T>& problem, const Settings& settings)
        : tolerance_(settings["tolerance"]),
          decrease_(settings["decrease"]),
          increase_(settings["increase"]),
          undo_(settings["undo"] != 0),
          rate_(problem.state.scalar("rate", settings["rate"])) {}

    Step choose(Line<T>& line, bool) override {
        const double step = rate_;
        const double loss = line.move(step), before = line.start_loss();
        // NaN is not within the bound. The caller's own loss may be negative, and must then fall.
        const bool within = loss <= before || std::sqrt(loss) <= tolerance_ * std::sqrt(before);
        rate_ = std::min(step * (within ? increase_ : decrease_), kLongestStep);
        return {within || !undo_ ? Step::kTaken : Step::kUndone, step};
    }

private:
    const double tolerance_, decrease_, increase_;
    const bool undo_;
    double& rate_;
};

}  // namespace mlpcore
