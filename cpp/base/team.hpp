#pragma once

#include <algorithm>
#include <atomic>
#include <exception>

#include "base/clock.hpp"
#include "base/index.hpp"
#include "base/thread_pool.hpp"

namespace mlpcore {

struct Cancelled : std::exception {
    const char* what() const noexcept override { return "the computation was cancelled"; }
};

// Work is counted in float32 multiply-adds, and a core does about this many in a microsecond.
// Choosing the instruction set sets it.
inline double microsecond = 0;

// The threads that one computation may use, and the means to stop it.
class Team {
public:
    // Asked on the calling thread during long computations; true cancels them.
    using Poll = bool (*)();

    // A `sustained` team gives out job after job, so its workers are awake and repay shorter jobs.
    Team(int threads, bool sustained, Poll poll = nullptr)
        : threads_(std::clamp(threads, 1, kMaxThreads)),
          share_((sustained ? kAwakeShare : kAsleepShare) * microsecond),
          poll_(poll) {}

    static bool could_divide(double work) { return work >= 2 * kAwakeShare * microsecond; }

    int threads_for(double work) const {
        return static_cast<int>(std::clamp(work / share_, 1.0, static_cast<double>(threads_)));
    }

    // Runs body(task, slot) for each task. `slot` is below threads_for(work).
    template <class Body>
    void run(Index tasks, double work, const Body& body) {
        const int threads = tasks > 1 ? threads_for(work) : 1;
        if (threads > 1) return run_tasks(tasks, threads, body, [this] { poll_if_due(); });
        for (Index task = 0; task < tasks; ++task) body(task, 0);
    }

    // Tasks report their work in pieces of a few milliseconds at most. Throws once cancelled.
    void pace(int slot, double work) {
        if (slot == 0 && (unpolled_ += work) > 500 * microsecond) {
            unpolled_ = 0;
            poll_if_due();
        }
        if (cancelled_.load(std::memory_order_relaxed)) throw Cancelled();
    }

    // Between computations: forgets a cancellation, and starts the polling clock afresh.
    void renew() {
        if (cancelled_.load(std::memory_order_relaxed)) cancelled_ = false;
        unpolled_ = last_poll_ = 0;
    }

    // May be called from any thread.
    void cancel() { cancelled_ = true; }

private:
    // The least microseconds of work for each thread. Handing a job to a worker that is awake and
    // fetching its results takes 1 to 3, and waking one about 50.
    static constexpr double kAwakeShare = 4, kAsleepShare = 40;
    static constexpr double kPollSeconds = 0.1;

    void poll_if_due() {
        if (poll_ == nullptr || cancelled_) return;
        const double time = now();
        if (time - last_poll_ < kPollSeconds) return;
        // The first time only starts the clock, so short computations never poll.
        if (last_poll_ != 0 && poll_()) cancel();
        last_poll_ = time;
    }

    const int threads_;
    const double share_;
    const Poll poll_;
    std::atomic<bool> cancelled_{false};
    // Workers read the line above and the caller writes the one below.
    [[maybe_unused]] char apart_[kCacheLine]{};
    double unpolled_ = 0, last_poll_ = 0;
};

}  // namespace mlpcore
