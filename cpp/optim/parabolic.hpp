#pragma once

#include "optim/parabola.hpp"
#include "optim/settings.hpp"
#include "optim/step_rule.hpp"

namespace mlpcore {

// Fits a parabola to the losses at α₁ = 0 and at two trial steps, and goes to its lowest point.
// The first trial is the last accepted step. A fit is trusted only near its trials: otherwise they
// move out or in, and it is made again. A higher loss is never accepted.
template <class T>
class Parabolic final : public StepRule<T> {
public:
    Parabolic(Problem<T>& problem, const Settings& settings)
        : last_step_(problem.state.scalar("rate", settings["rate"])) {}

    Step choose(Line<T>& line, bool scaled) override {
        const double slope = line.start_slope();
        if (!(slope < 0)) return {Step::kStalled, 0};
        const Sample start{0, line.start_loss()};
        Sample best = start;
        const auto sample = [&](double step) {
            const Sample result{step, line.loss_at(step)};
            if (result.loss < best.loss) best = result;
            return result;
        };

        // Shorter steps could not change the loss by more than its rounding.
        const double shortest = line.resolution() / -slope;
        double trial =
            std::min(std::max(scaled ? 1 : last_step_, kReach * kReach * shortest), kLongestStep);
        for (int round = 0; round < kRounds && trial > shortest && trial <= kLongestStep; ++round) {
            const Sample first = sample(trial);
            if (!std::isfinite(first.loss)) {
                if (best.step > 0) break;
                trial /= kReach * kReach;
                continue;
            }
            const Sample second = sample(first.loss < start.loss ? 2 * trial : trial / 2);
            const Sample& near = first.step < second.step ? first : second;
            const Sample& far = first.step < second.step ? second : first;
            const double vertex =
                parabola_minimum(0, near.step, far.step, chord(start, near), chord(near, far));

            if (vertex >= near.step / kReach && vertex <= far.step * kReach) {
                // Going back to a slightly better trial would cost a second gradient.
                const double loss = line.move(vertex);
                if (loss < start.loss && loss <= (start.loss + best.loss) / 2) {
                    return accept(vertex);
                }
            } else if (best.step == far.step) {
                trial = far.step * kReach / 2;
                continue;
            }
            if (best.step > 0) break;
            trial = near.step / kReach;
        }
        if (best.step == 0) return {Step::kStalled, 0};
        line.move(best.step);
        return accept(best.step);
    }

private:
    static constexpr double kReach = 8;
    static constexpr int kRounds = 60;

    Step accept(double step) { return {Step::kTaken, last_step_ = step}; }

    double& last_step_;
};

}  // namespace mlpcore
