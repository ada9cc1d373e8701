#pragma once

#include <limits>

namespace mlpcore {

struct Sample {
    double step, loss;
};

inline double chord(Sample a, Sample b) { return (b.loss - a.loss) / (b.step - a.step); }

// Where the parabola through three points is lowest, given the slopes of the chords from the first
// to the second and from the second to the third. If the first two coincide, their chord is the
// tangent. Infinite if the parabola has no lowest point.
//
// P(α) = E₁ + chord₁₂ (α − α₁) + a₂ (α − α₁)(α − α₂), so this is −a₁/(2 a₂).
inline double parabola_minimum(double step1, double step2, double step3, double chord12,
                               double chord23) {
    const double a2 = (chord23 - chord12) / (step3 - step1);
    if (!(a2 > 0)) return std::numeric_limits<double>::infinity();
    return (step1 + step2) / 2 - chord12 / (2 * a2);
}

}  // namespace mlpcore
