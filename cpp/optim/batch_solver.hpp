#pragma once

#include "optim/direction.hpp"
#include "optim/fixed.hpp"
#include "optim/solver.hpp"

namespace mlpcore {

// An iteration is an epoch of steps, each on one batch of rows. Afterwards the point's loss and
// gradient norm are their means over the epoch.
template <class T>
class BatchSolver final : public Solver<T> {
public:
    BatchSolver(Problem<T>& problem, std::unique_ptr<ElementwiseDirection<T>> direction,
                const Method& method)
        : problem_(problem),
          direction_(std::move(direction)),
          rule_(problem, method.step),
          batch_size_(method.batch_size),
          seed_(method.seed),
          average_decay_(method.average),
          guarded_(method.guarded) {}

    Step iterate() override {
        Point<T>& here = problem_.here;
        const Index rows = problem_.objective.rows();
        const auto epoch = static_cast<Index>(problem_.iteration);
        const double row_share = 1 / static_cast<double>(rows);
        double loss = 0, gradient_norm = 0, rate = 0;
        for (Index first = 0; first < rows; first += batch_size_) {
            const Index count = std::min(batch_size_, rows - first);
            const double share = static_cast<double>(count) * row_share;
            const double done = static_cast<double>(first) * row_share;
            loss +=
                share * problem_.objective.evaluate_batch(here.weights.data(), here.gradient.data(),
                                                          {seed_, epoch, first, count, !guarded_});
            const T* const gradient = here.gradient.data();
            if (guarded_ && !std::isfinite(problem_.vectors.dot(gradient, gradient)))
                loss += HUGE_VAL;
            if (!std::isfinite(loss)) break;
            rule_.advance(done, done + share);
            rate += share * rule_.rate(0);
            // A young mean forgets faster, so that the starting weights do not linger in it.
            const double steps =
                (problem_.iteration + done) / (row_share * static_cast<double>(batch_size_));
            const auto [penalty, squared_gradient] =
                update(std::min(average_decay_, steps / (steps + 9)));
            loss += share * penalty;
            gradient_norm += share * std::sqrt(squared_gradient);
        }
        here.loss = loss;
        here.gradient_norm = gradient_norm;
        return {Step::kTaken, rate};
    }

private:
    // The threads' sums, penalty, direction and step, all while a segment is in cache. Returns the
    // penalty and ‖∇J‖².
    Sums update(double decay) {
        T* weights = problem_.here.weights.data();
        T* gradient = problem_.here.gradient.data();
        direction_->begin_step();
        return problem_.vectors.sum(direction_->kCost, [&](const Segment& s) {
            alignas(kCacheLine) T direction[Vectors<T>::kSegment];
            problem_.objective.finish_gradient(gradient, s.offset, s.size);
            const double penalty = Penalty<T>{problem_.l2}.apply(s, weights, gradient);
            direction_->propose_segment(s, direction);
            T* part = weights + s.offset;
            kernels<T>().combine(part, 1, part, static_cast<T>(rule_.rate(s.block)), direction,
                                 s.size);
            if (problem_.average != nullptr) {
                T* mean = problem_.average->data() + s.offset;
                kernels<T>().combine(mean, static_cast<T>(decay), mean, static_cast<T>(1 - decay),
                                     part, s.size);
            }
            return Sums(penalty,
                        kernels<T>().dot(gradient + s.offset, gradient + s.offset, s.size));
        });
    }

    Problem<T>& problem_;
    const std::unique_ptr<ElementwiseDirection<T>> direction_;
    Fixed<T> rule_;
    const Index batch_size_;
    const std::uint64_t seed_;
    const double average_decay_;
    const bool guarded_;
};

}  // namespace mlpcore
