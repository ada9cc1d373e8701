#pragma once

#include "optim/line.hpp"

namespace mlpcore {

struct Step {
    enum Outcome { kTaken, kUndone, kStalled };

    Outcome outcome;
    double length;
};

// Says how far to go. It knows nothing of how the direction was chosen.
template <class T>
class StepRule {
public:
    virtual ~StepRule() = default;

    // If the step is taken, the line's end is the new point. `scaled`: α = 1 is the step to try.
    virtual Step choose(Line<T>& line, bool scaled) = 0;
};

// Keeps α finite in float32 however long it grows, as it does where the gradient is zero.
inline constexpr double kLongestStep = 1e30;

}  // namespace mlpcore
