#pragma once

#include "optim/direction.hpp"
#include "optim/settings.hpp"

namespace mlpcore {

// s = −H∇J, where H is the inverse Hessian implied by the last few moves and by the changes of
// gradient that they caused (Nocedal's two-loop recursion).
template <class T>
class Lbfgs final : public Direction<T> {
public:
    Lbfgs(Problem<T>& problem, const Settings& settings)
        : Direction<T>(problem),
          move_(problem.size()),
          change_(problem.size()),
          stored_(problem.state.scalar("pairs")),
          scale_(problem.state.scalar("hessian_scale")) {
        for (int i = 0; i < static_cast<int>(settings["memory"]); ++i) {
            const std::string number = std::to_string(i);
            pairs_.push_back({problem.state.vector("move" + number, problem.size()),
                              problem.state.vector("change" + number, problem.size()),
                              problem.state.scalar("curvature" + number)});
        }
        if (pairs_.empty() || !(stored_ >= 0 && stored_ < 1e15)) {
            throw std::invalid_argument("lbfgs needs a memory, and a count of the pairs in it");
        }
    }

    void propose(T* direction) override {
        Vectors<T>& vectors = this->problem_.vectors;
        const auto end = static_cast<std::size_t>(stored_);
        const std::size_t begin = end - std::min(end, pairs_.size());
        vectors.scale(direction, -1, this->problem_.here.gradient.data());
        if (end == 0) return;
        for (std::size_t i = end; i-- > begin;) {
            Pair& pair = pairs_[i % pairs_.size()];
            pair.share = vectors.dot(pair.move.data(), direction) / pair.curvature;
            vectors.combine(direction, 1, direction, -pair.share, pair.change.data());
        }
        vectors.scale(direction, scale_, direction);
        for (std::size_t i = begin; i < end; ++i) {
            const Pair& pair = pairs_[i % pairs_.size()];
            const double back = vectors.dot(pair.change.data(), direction) / pair.curvature;
            vectors.combine(direction, 1, direction, pair.share - back, pair.move.data());
        }
    }

    void accepted(const Point<T>& before, const T*) override {
        Problem<T>& p = this->problem_;
        p.vectors.combine(move_.data(), 1, p.here.weights.data(), -1, before.weights.data());
        p.vectors.combine(change_.data(), 1, p.here.gradient.data(), -1, before.gradient.data());
        const double curvature = p.vectors.dot(move_.data(), change_.data());
        const double scale = curvature / p.vectors.dot(change_.data(), change_.data());
        // A pair without positive curvature would make H indefinite.
        if (!(scale > std::numeric_limits<T>::epsilon() * scale_ && std::isfinite(scale))) return;
        Pair& pair = pairs_[static_cast<std::size_t>(stored_++) % pairs_.size()];
        pair.move.swap(move_);
        pair.change.swap(change_);
        pair.curvature = curvature;
        scale_ = scale;
    }

    bool restart() override {
        scale_ = 0;
        return std::exchange(stored_, 0) > 0;
    }

    bool scaled() const override { return stored_ > 0; }

private:
    struct Pair {
        Buffer<T>&move, &change;
        double& curvature;
        double share = 0;
    };

    std::vector<Pair> pairs_;  // a ring
    Buffer<T> move_, change_;
    double &stored_, &scale_;
};

}  // namespace mlpcore
