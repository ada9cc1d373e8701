#pragma once

#include "optim/problem.hpp"

namespace mlpcore {

// J along w + α s, from the current point. A step rule sees nothing else.
template <class T>
class Line {
public:
    explicit Line(Problem<T>& problem)
        : direction(problem.size()), end(problem.size()), problem_(problem) {}

    double start_loss() const { return problem_.here.loss; }
    double start_slope() {
        return problem_.vectors.dot(problem_.here.gradient.data(), direction.data());
    }
    double end_slope() { return problem_.vectors.dot(end.gradient.data(), direction.data()); }
    double resolution() const { return problem_.resolution(); }

    // A forward pass only.
    double loss_at(double step) {
        place(step);
        return problem_.value(end.weights.data());
    }

    // Makes w + α s the end of the line, with its gradient, and returns the loss there.
    double move(double step) {
        place(step);
        return evaluate_end();
    }

    // The same, with α = rate(block).
    template <class Rate>
    double move_blocks(const Rate& rate) {
        problem_.vectors.each(Vectors<T>::kPass, [&](const Segment& s) {
            kernels<T>().combine(
                end.weights.data() + s.offset, 1, problem_.here.weights.data() + s.offset,
                static_cast<T>(rate(s.block)), direction.data() + s.offset, s.size);
        });
        return evaluate_end();
    }

    Buffer<T> direction;
    Point<T> end;

private:
    void place(double step) {
        problem_.vectors.combine(end.weights.data(), 1, problem_.here.weights.data(), step,
                                 direction.data());
    }

    double evaluate_end() {
        problem_.evaluate(end);
        return end.loss;
    }

    Problem<T>& problem_;
};

}  // namespace mlpcore
