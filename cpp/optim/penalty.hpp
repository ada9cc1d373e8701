#pragma once

#include "optim/vectors.hpp"

namespace mlpcore {

// ½·l2·‖W‖², biases left out.
template <class T>
struct Penalty {
    // Each returns the value, and adds to the gradient unless that is null.
    double apply(const Segment& s, const T* weights, T* gradient) const {
        if (l2 == 0 || !s.penalised) return 0;
        const T* part = weights + s.offset;
        if (gradient != nullptr) {
            kernels<T>().combine(gradient + s.offset, 1, gradient + s.offset, static_cast<T>(l2),
                                 part, s.size);
        }
        return 0.5 * l2 * kernels<T>().dot(part, part, s.size);
    }

    double apply(Vectors<T>& vectors, const T* weights, T* gradient) const {
        if (l2 == 0) return 0;
        return vectors
            .sum(vectors.kPass, [&](const Segment& s) { return apply(s, weights, gradient); })
            .first;
    }

    double l2;
};

}  // namespace mlpcore
