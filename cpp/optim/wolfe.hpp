#pragma once

#include "optim/parabola.hpp"
#include "optim/settings.hpp"
#include "optim/step_rule.hpp"

namespace mlpcore {

// Takes the first step that meets the strong Wolfe conditions: the loss falls by at least
// `decrease` of what the slope promised, and the slope's size falls to `curvature` of what it was.
// With a scaled direction, that is nearly always the first trial.
template <class T>
class Wolfe final : public StepRule<T> {
public:
    Wolfe(Problem<T>& problem, const Settings& settings)
        : decrease_(settings["decrease"]),
          curvature_(settings["curvature"]),
          last_gain_(problem.state.scalar("last_gain")) {}

    Step choose(Line<T>& line, bool scaled) override {
        const double slope = line.start_slope();
        if (!(slope < 0)) return {Step::kStalled, 0};
        // Expect to gain what the last step did. At the very start, move a unit distance at most.
        double step = scaled           ? 1
                      : last_gain_ > 0 ? last_gain_ / -slope
                                       : std::min(1.0, 1 / std::sqrt(-slope));
        const double shortest = line.resolution() / -slope;
        step = std::min(std::max(step, 16 * shortest), kLongestStep);

        // `low` is the best point so far. Once `high` is set, an acceptable step lies between them.
        Sample low{0, line.start_loss()}, high{std::numeric_limits<double>::infinity(), 0};
        double low_slope = slope;
        for (int trial = 0; trial < kTrials && step <= kLongestStep; ++trial) {
            const Sample here{step, line.move(step)};
            if (here.loss < low.loss && here.loss <= line.start_loss() + decrease_ * step * slope) {
                const double here_slope = line.end_slope();
                if (std::abs(here_slope) <= curvature_ * -slope) return accept(step, slope);
                if (here_slope * (high.step - step) > 0) high = low;
                low = here;
                low_slope = here_slope;
            } else {
                high = here;
            }
            const double width = high.step - low.step;
            if (std::abs(width) <= shortest) break;
            if (std::isinf(width)) {
                step *= 4;
            } else if (!std::isfinite(high.loss)) {
                step = low.step + width / 64;
            } else {
                const double vertex =
                    parabola_minimum(low.step, low.step, high.step, low_slope, chord(low, high));
                step = low.step + width * (std::isfinite(vertex)
                                               ? std::clamp((vertex - low.step) / width, 0.1, 0.9)
                                               : 0.5);
            }
        }
        if (low.step == 0) return {Step::kStalled, 0};
        line.move(low.step);
        return accept(low.step, slope);
    }

private:
    static constexpr int kTrials = 40;

    Step accept(double step, double slope) {
        last_gain_ = step * -slope;
        return {Step::kTaken, step};
    }

    const double decrease_, curvature_;
    double& last_gain_;
};

}  // namespace mlpcore
