#pragma once

#include <cstdint>
#include <memory>

#include "optim/settings.hpp"
#include "optim/step_rule.hpp"

namespace mlpcore {

template <class T>
class Solver {
public:
    virtual ~Solver() = default;

    // Moves the problem's current point on by one iteration.
    virtual Step iterate() = 0;
};

struct Method {
    Settings direction, step;
    Index batch_size = 0;  // 0: all rows
    std::uint64_t seed = 0;
    bool tune_l2 = false;
    double average = 0;    // with batches: how slowly a running mean of the weights forgets
    bool guarded = false;  // with batches: pay a pass to take no step on an overflowed gradient
};

template <class T>
std::unique_ptr<Solver<T>> make_solver(Problem<T>& problem, const Method& method);

}  // namespace mlpcore
