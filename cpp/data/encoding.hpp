#pragma once

#include <cmath>
#include <vector>

#include "base/index.hpp"
#include "data/derived.hpp"

namespace mlpcore {

// One input of a network, made from one column of a table, or from a derived column.
struct Feature {
    enum Kind { kNumber, kMissing, kCategory, kUnsquashed };

    Index column;
    Kind kind;
    double center;  // for a category, its code
    double scale;
    double fill;  // replaces NaN
};

// Fitted preprocessing. It works in double, so a large offset costs no digits.
struct Encoding {
    std::vector<Feature> features;
    Index columns;
    double squash;  // z becomes z/√(1 + (z/squash)²); 0 leaves it alone

    // Derived columns are numbered on from the table's: each look-up's values, then the curves.
    struct LookedUp {
        std::size_t lookup;
        Index place;  // among that look-up's values
    };
    std::vector<Lookup> lookups = {};
    std::vector<LookedUp> looked_up = {};
    std::vector<Curve> curves = {};

    template <class T>
    void apply(const Feature& feature, const double* raw, Index count, T* out) const {
        const double center = feature.center, scale = feature.scale, fill = feature.fill;
        const auto standard = [=](double x) { return ((x == x ? x : fill) - center) * scale; };
        if (feature.kind == Feature::kMissing) {
            for (Index i = 0; i < count; ++i) out[i] = raw[i] == raw[i] ? T{0} : T{1};
        } else if (feature.kind == Feature::kCategory) {
            for (Index i = 0; i < count; ++i) out[i] = raw[i] == center ? T{1} : T{0};
        } else if (squash == 0 || feature.kind == Feature::kUnsquashed) {
            for (Index i = 0; i < count; ++i) out[i] = static_cast<T>(standard(raw[i]));
        } else {
            const auto curve = static_cast<T>(1 / (squash * squash));
            for (Index i = 0; i < count; ++i) {
                // Far out, the result is ±squash, and z² must not overflow on the way there.
                // Infinity still becomes NaN, to be reported.
                const double far = standard(raw[i]);
                const double near = far > 1e9 ? 1e9 : far < -1e9 ? -1e9 : far;
                const auto z = static_cast<T>(near + (far - far));
                out[i] = z / std::sqrt(1 + z * z * curve);
            }
        }
    }
};

}  // namespace mlpcore
