#pragma once

#include "optim/direction.hpp"
#include "optim/settings.hpp"

namespace mlpcore {

// Polak-Ribière: s = −g + β s₋, with β = g·(g − g₋)/‖g₋‖². It restarts from steepest descent when β
// is negative, and after `restart` steps (0: as many as there are weights).
template <class T>
class ConjugateGradient final : public Direction<T> {
public:
    ConjugateGradient(Problem<T>& problem, const Settings& settings)
        : Direction<T>(problem),
          period_(settings["restart"] > 0 ? settings["restart"]
                                          : static_cast<double>(problem.size())),
          previous_(problem.state.vector("previous_direction", problem.size())),
          beta_(problem.state.scalar("beta")),
          steps_(problem.state.scalar("conjugate_steps")) {}

    void propose(T* direction) override {
        Problem<T>& p = this->problem_;
        p.vectors.combine(direction, -1, p.here.gradient.data(), beta_, previous_.data());
    }

    void accepted(const Point<T>& before, const T* direction) override {
        Problem<T>& p = this->problem_;
        const double overlap = p.vectors.dot(p.here.gradient.data(), before.gradient.data());
        const double norm = p.here.gradient_norm;
        beta_ = (norm * norm - overlap) / (before.gradient_norm * before.gradient_norm);
        previous_.assign(direction);
        if (++steps_ >= period_ || !(beta_ > 0 && std::isfinite(beta_))) restart();
    }

    void rejected() override { restart(); }

    bool restart() override {
        steps_ = 0;
        return std::exchange(beta_, 0) != 0;
    }

private:
    const double period_;
    Buffer<T>& previous_;
    double &beta_, &steps_;
};

}  // namespace mlpcore
