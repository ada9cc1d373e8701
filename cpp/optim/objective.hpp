#pragma once

#include <cstdint>
#include <stdexcept>
#include <vector>

#include "base/block.hpp"
#include "base/square_matrix.hpp"

namespace mlpcore {

// Which rows a stochastic step sees: `count` from position `first` of an epoch's random order.
struct BatchChoice {
    std::uint64_t seed;
    Index epoch, first, count;
    bool partly;  // the caller will call `finish_gradient` for each part
};

// A function of a flat vector. Penalties are added elsewhere.
template <class T>
class Objective {
public:
    virtual ~Objective() = default;

    virtual const std::vector<Block>& blocks() const = 0;

    // Stores the gradient too, unless that is null. The value is the same either way.
    virtual double evaluate(const T* weights, T* gradient) = 0;

    // For a sum of squares: the upper triangle of JᵀJ, scaled as the value is.
    virtual void gauss_newton(const T* weights, SquareMatrix& result) = 0;

    // The same, but it may be summed in T where that is quicker.
    virtual void rough_gauss_newton(const T* weights, SquareMatrix& result) {
        gauss_newton(weights, result);
    }

    virtual Index rows() const = 0;
    virtual double residuals() const = 0;  // how many squares the value sums, by weight

    // An estimate of `evaluate` from some of the rows.
    virtual double evaluate_batch(const T*, T*, const BatchChoice&) {
        throw std::invalid_argument("this objective cannot be split into batches");
    }

    // Threads leave their sums apart, so that an update can add them while they are in its cache.
    virtual void finish_gradient(T*, Index /*at*/, Index /*count*/) {}

    Index size() const { return blocks().back().offset + blocks().back().size; }
};

}  // namespace mlpcore
