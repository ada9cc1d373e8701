#pragma once

#include "optim/problem.hpp"

namespace mlpcore {

// Says which way to go. It knows nothing of how far.
template <class T>
class Direction {
public:
    explicit Direction(Problem<T>& problem) : problem_(problem) {}
    virtual ~Direction() = default;

    // Writes s for the current point.
    virtual void propose(T* direction) = 0;

    // The step along s was taken, from `before` to the current point.
    virtual void accepted(const Point<T>& /*before*/, const T* /*direction*/) {}

    // The step along s was undone.
    virtual void rejected() {}

    // Forgets the past, so that the next s is steepest descent. False if it already was.
    virtual bool restart() { return false; }

    // True if s has a meaningful length, so that α = 1 is the step to try.
    virtual bool scaled() const { return false; }

protected:
    Problem<T>& problem_;
};

// A direction in which each weight minds only its own gradient. It can work on a batch's gradient,
// a segment at a time.
template <class T>
class ElementwiseDirection : public Direction<T> {
public:
    using Direction<T>::Direction;

    virtual void begin_step() {}

    // Writes s for one segment to direction[0], ..., direction[segment.size - 1].
    virtual void propose_segment(const Segment& segment, T* direction) = 0;

    void propose(T* direction) override {
        begin_step();
        this->problem_.vectors.each(
            kCost, [&](const Segment& s) { propose_segment(s, direction + s.offset); });
    }

    static constexpr double kCost = 24;

protected:
    const T* gradient(const Segment& s) const {
        return this->problem_.here.gradient.data() + s.offset;
    }
};

}  // namespace mlpcore
