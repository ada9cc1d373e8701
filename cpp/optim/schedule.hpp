#pragma once

#include <algorithm>
#include <cmath>

#include "optim/settings.hpp"

namespace mlpcore {

// The factor on a fixed rate. It rises from 0 to 1 over the first `warmup` of `horizon` iterations,
// then falls back to 0 along a line or a half cosine.
class Schedule {
public:
    enum Shape { kConstant, kLinear, kCosine };

    explicit Schedule(const Settings& settings)
        : shape_(static_cast<int>(settings["schedule"])),
          horizon_(settings["horizon"]),
          peak_(settings["warmup"] * horizon_) {}

    // For a step that runs between two times, counted in iterations. The rise is read at its end
    // and the fall at its start, so neither the first step nor the last is wasted.
    double operator()(double from, double to) const {
        if (shape_ == kConstant) return 1;
        if (from < peak_) return std::min(to / peak_, 1.0);
        const double fallen = std::min((from - peak_) / (horizon_ - peak_), 1.0);
        return shape_ == kLinear ? 1 - fallen : 0.5 + 0.5 * std::cos(3.141592653589793 * fallen);
    }

private:
    int shape_;
    double horizon_, peak_;
};

}  // namespace mlpcore
