#pragma once

#include "optim/direction.hpp"
#include "optim/settings.hpp"

namespace mlpcore {

// v ← β v − ∇J. Classical momentum takes s = v, and Nesterov's looks ahead: s = β v − ∇J.
template <class T>
class Momentum final : public ElementwiseDirection<T> {
public:
    Momentum(Problem<T>& problem, const Settings& settings)
        : ElementwiseDirection<T>(problem),
          beta_(static_cast<T>(settings["beta"])),
          nesterov_(settings["nesterov"] != 0),
          velocity_(problem.state.vector("velocity", problem.size())),
          steps_(problem.state.scalar("velocity_steps")) {}

    void begin_step() override { ++steps_; }

    void propose_segment(const Segment& s, T* direction) override {
        T* velocity = velocity_.data() + s.offset;
        kernels<T>().combine(velocity, beta_, velocity, -1, this->gradient(s), s.size);
        if (nesterov_) {
            kernels<T>().combine(direction, beta_, velocity, -1, this->gradient(s), s.size);
        } else {
            std::copy_n(velocity, s.size, direction);
        }
    }

    void rejected() override { restart(); }

    bool restart() override {
        velocity_.fill(0);
        return std::exchange(steps_, 0) > 1;
    }

private:
    const T beta_;
    const bool nesterov_;
    Buffer<T>& velocity_;
    double& steps_;
};

}  // namespace mlpcore
