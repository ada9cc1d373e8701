#pragma once

#include "optim/direction.hpp"
#include "optim/settings.hpp"

namespace mlpcore {

// s = −m̂/(√v̂ + ε) − decay·W, where m̂ and v̂ are running means of the gradient and of its square,
// corrected for having started at zero.
template <class T>
class Adam final : public ElementwiseDirection<T> {
public:
    Adam(Problem<T>& problem, const Settings& settings)
        : ElementwiseDirection<T>(problem),
          beta1_(settings["beta1"]),
          beta2_(settings["beta2"]),
          step_{static_cast<T>(beta1_),
                static_cast<T>(beta2_),
                1,
                1,
                static_cast<T>(settings["epsilon"]),
                static_cast<T>(settings["weight_decay"])},
          mean_(problem.state.vector("mean", problem.size())),
          square_(problem.state.vector("square", problem.size())),
          power1_(problem.state.scalar("beta1_power", 1)),
          power2_(problem.state.scalar("beta2_power", 1)) {}

    void begin_step() override {
        step_.mean_scale = static_cast<T>(1 / (1 - (power1_ *= beta1_)));
        step_.root_scale = static_cast<T>(1 / std::sqrt(1 - (power2_ *= beta2_)));
    }

    void propose_segment(const Segment& s, T* direction) override {
        AdamStep<T> step = step_;
        if (!s.penalised) step.decay = 0;
        kernels<T>().adam(step, this->problem_.here.weights.data() + s.offset, this->gradient(s),
                          mean_.data() + s.offset, square_.data() + s.offset, direction, s.size);
    }

private:
    const double beta1_, beta2_;
    AdamStep<T> step_;
    Buffer<T>&mean_, &square_;
    double &power1_, &power2_;
};

}  // namespace mlpcore
