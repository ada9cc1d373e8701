#pragma once

#include <cstdint>
#include <deque>

#include "optim/solver.hpp"

namespace mlpcore {

struct Record {
    double loss, gradient_norm, step, validation_loss;
    // The cost so far. These are narrow because a long run on XOR is mostly writing records.
    std::uint32_t evaluations;
    float seconds;
};

// A burst ends at the first iteration that meets any of these.
struct Limits {
    Index iterations;
    double seconds, loss, gradient;
    Index patience;
};

// Iterates a solver, records each iteration and keeps the best weights.
template <class T>
class Trainer {
public:
    enum Status { kRunning, kStalled, kDiverged };

    // `state` is empty, or an earlier trainer's. `validation` may be null.
    Trainer(Objective<T>& objective, Objective<T>* validation, const T* weights,
            const Method& method, State<T> state, Team& team);

    // Makes record 0. With batches, that costs a pass over the data, which `measure` can cut short.
    void start(bool measure);

    Status advance(const Limits& limits);

    // J at the best weights.
    double best_loss();

    const Buffer<T>& weights() const { return problem_.here.weights; }
    // Where losses cannot rank weights, the last are the best, unless they have diverged.
    const Buffer<T>& best_weights() const {
        return comparable_ || diverged_ != 0 ? best_ : judged();
    }
    Index evaluations() const { return problem_.evaluations; }
    Index since_best() const { return static_cast<Index>(since_best_); }
    const std::deque<Record>& records() const { return records_; }
    State<T>& state() { return state_; }

private:
    const Buffer<T>& judged() const { return problem_.average ? *problem_.average : weights(); }
    Record record(double step);
    double score(const Record& record) const;
    bool blown_up(const Record& record);

    State<T> state_;
    Problem<T> problem_;
    Objective<T>* const validation_;
    const bool batched_;
    const bool comparable_;  // whether recorded losses can rank weights
    const bool resumed_;
    std::unique_ptr<Solver<T>> solver_;
    Buffer<T>& best_;
    double &since_best_, &first_loss_, &diverged_;
    double best_score_ = 0, seconds_ = 0;
    std::deque<Record> records_;  // a vector would copy them to fresh pages as it grows
};

}  // namespace mlpcore
