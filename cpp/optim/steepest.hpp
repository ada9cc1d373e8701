#pragma once

#include "optim/direction.hpp"
#include "optim/settings.hpp"

namespace mlpcore {

// s = −∇J
template <class T>
class Steepest final : public ElementwiseDirection<T> {
public:
    Steepest(Problem<T>& problem, const Settings&) : ElementwiseDirection<T>(problem) {}

    void propose(T* direction) override {
        this->problem_.vectors.scale(direction, -1, this->problem_.here.gradient.data());
    }

    void propose_segment(const Segment& s, T* direction) override {
        kernels<T>().combine(direction, -1, this->gradient(s), 0, this->gradient(s), s.size);
    }
};

}  // namespace mlpcore
