#pragma once

#include <cmath>
#include <limits>

#include "optim/objective.hpp"
#include "optim/penalty.hpp"
#include "optim/state.hpp"

namespace mlpcore {

template <class T>
struct Point {
    explicit Point(Index size) : weights(size), gradient(size) {}

    Buffer<T> weights, gradient;
    double loss = 0, gradient_norm = 0;
};

// What a solver works with: J, which is an objective plus ½·l2·‖W‖², and the current point.
template <class T>
class Problem {
public:
    Problem(Objective<T>& function, State<T>& memory, Team& threads)
        : objective(function),
          state(memory),
          team(threads),
          vectors(function.blocks(), threads),
          here(size()),
          l2(state.scalar("l2")),
          iteration(state.scalar("iteration")) {}

    Index size() const { return vectors.size(); }

    // Stores the gradient too, unless that is null.
    double value(const T* weights, T* gradient = nullptr) {
        ++evaluations;
        const double misfit = objective.evaluate(weights, gradient);
        return misfit + Penalty<T>{l2}.apply(vectors, weights, gradient);
    }

    // Fills in the rest of a point from its weights.
    void evaluate(Point<T>& point) {
        point.loss = value(point.weights.data(), point.gradient.data());
        point.gradient_norm = std::sqrt(vectors.dot(point.gradient.data(), point.gradient.data()));
    }

    // A smaller change in J is lost in its rounding.
    double resolution() const { return std::numeric_limits<T>::epsilon() * std::abs(here.loss); }

    Objective<T>& objective;
    State<T>& state;
    Team& team;
    Vectors<T> vectors;
    Point<T> here;
    Buffer<T>* average = nullptr;  // of the weights over the steps, if one is kept
    bool validated = false;        // held-out rows choose among the iterations' weights
    double& l2;
    double& iteration;  // how many are complete, those before a resume included
    Index evaluations = 0;
};

}  // namespace mlpcore
