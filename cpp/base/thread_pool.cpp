#include "base/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <new>
#include <system_error>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#endif

#include "base/clock.hpp"
#include "base/float_mode.hpp"

namespace mlpcore {
namespace {

void relax() {
#if defined(__x86_64__) || defined(_M_X64)
    _mm_pause();
#elif defined(__aarch64__)
    __asm__ __volatile__("yield");
#endif
}

template <class Ready>
bool spin_until(Ready ready, double seconds) {
    for (double deadline = 0;;) {
        for (int i = 0; i < 64; ++i) {
            if (ready()) return true;
            relax();
        }
        if (deadline == 0) deadline = now() + seconds;
        if (now() > deadline) return false;
    }
}

// Each thread has a range of the tasks, and turns to the others' once its own is done. So a job
// that is repeated finds its data in the same core's cache, and threads seldom share a counter.
class Job {
public:
    Job(Index tasks, int threads, FunctionRef<void(Index, int)> body)
        : threads_(threads), body_(body) {
        for (int slot = 0; slot < threads; ++slot) {
            Range& range = *new (&storage_[slot]) Range;
            range.next.store(tasks * slot / threads, std::memory_order_relaxed);
            range.end = tasks * (slot + 1) / threads;
        }
    }

    void work(int slot) {
        try {
            for (int turn = 0; turn < threads_; ++turn) {
                Range& range = storage_[(slot + turn) % threads_].range;
                while (range.next.load(std::memory_order_relaxed) < range.end && !failed_) {
                    if (const Index task = range.next++; task < range.end) body_(task, slot);
                }
            }
        } catch (...) {
            if (!failed_.exchange(true)) error = std::current_exception();
        }
    }

    std::exception_ptr error;
    std::atomic<int> finished{0};  // workers

private:
    struct Range {
        std::atomic<Index> next;
        Index end;
    };

    // Only the ranges in use are constructed: all of them would be 16 KB to write.
    union alignas(kCacheLine) Storage {
        Storage() {}
        Range range;
    };

    const int threads_;
    const FunctionRef<void(Index, int)> body_;
    std::atomic<bool> failed_{false};
    Storage storage_[kMaxThreads];
};

struct Offer {
    Job* job;
    int slot;
};

class alignas(kCacheLine) Worker {
public:
    // Hands over a job, unless the worker has one.
    bool offer(Offer& offer) {
        void* idle = nullptr;
        if (!mailbox_.compare_exchange_strong(idle, &offer)) return false;
        if (!started_) start();
        if (asleep_) {
            {
                const std::lock_guard<std::mutex> lock(mutex_);
            }
            wake_.notify_one();
        }
        return true;
    }

    // Takes a job back, unless the worker has begun it. So nobody waits for a worker to wake.
    bool retract(Offer& offer) {
        void* offered = &offer;
        return mailbox_.compare_exchange_strong(offered, nullptr);
    }

private:
    void start() {
        try {
            std::thread([this] { serve(); }).detach();
            started_ = true;
        } catch (const std::system_error&) {
            // At the system's thread limit, the caller does the work.
        }
    }

    [[noreturn]] void serve() {
        const FloatMode mode(FloatMode::kFlush);
        const auto has_mail = [this] { return mailbox_.load() != nullptr; };
        for (;;) {
            if (!spin_until(has_mail, kSpinSeconds)) {
                std::unique_lock<std::mutex> lock(mutex_);
                asleep_ = true;
                // Any wake-up leads to a spin, even if the job has been retracted: more will come.
                if (!has_mail()) wake_.wait(lock);
                asleep_ = false;
            }
            void* mail = mailbox_.load();
            if (mail == nullptr || !mailbox_.compare_exchange_strong(mail, this)) continue;
            const Offer offer = *static_cast<Offer*>(mail);
            offer.job->work(offer.slot);
            mailbox_ = nullptr;
            ++offer.job->finished;
        }
    }

    std::atomic<void*> mailbox_{nullptr};  // idle, an offer, or `this` while working
    std::atomic<bool> started_{false}, asleep_{false};
    std::mutex mutex_;
    std::condition_variable wake_;
};

// Never freed, so exit has no threads to join and nothing to destroy under them.
std::atomic<Worker*> pool{nullptr};

#ifndef _WIN32
// A child process has none of the threads, and may inherit a held mutex: it starts afresh.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { pool = nullptr; });
#endif

Worker* workers() {
    Worker* current = pool.load();
    if (current != nullptr) return current;
    Worker* fresh = new Worker[kMaxThreads];
    if (pool.compare_exchange_strong(current, fresh)) return fresh;
    delete[] fresh;
    return current;
}

const int hardware_threads = static_cast<int>(std::thread::hardware_concurrency());

// On a busy host a worker loses its core in mid-task and the caller stands idle. The caller then
// works alone for a multiple of the time lost, a larger one each time that it happens again soon.
class Backoff {
public:
    bool active(double time) const { return time < until_; }

    void record(double time, double worked, double waited) {
        if (waited < worked + kSpinSeconds) return;
        const bool again = time - until_ < 8 * (worked + waited);
        factor_ = again ? std::min(4 * factor_, 64.0) : 1;
        until_ = time + std::min(factor_ * waited, 1.0);
    }

private:
    double until_ = 0, factor_ = 1;
};

thread_local Backoff backoff;

}  // namespace

void run_tasks(Index tasks, int threads, FunctionRef<void(Index, int)> body,
               FunctionRef<void()> while_waiting) {
    const double start = now();
    threads = backoff.active(start) ? 1 : static_cast<int>(std::min<Index>(threads, tasks));
    Job job(tasks, threads, body);
    Worker* const all = workers();
    Worker* helpers[kMaxThreads];
    Offer offers[kMaxThreads];
    int offered = 0;
    // Callers share the workers, so together they start no more of them than there are cores.
    const int usable = std::min(std::max(threads, hardware_threads), kMaxThreads) - 1;
    for (int i = 0; i < usable && offered < threads - 1; ++i) {
        offers[offered] = {&job, offered + 1};
        if (all[i].offer(offers[offered])) helpers[offered++] = &all[i];
    }

    job.work(0);

    int working = 0;
    for (int i = 0; i < offered; ++i) working += !helpers[i]->retract(offers[i]);
    const auto done = [&] { return job.finished == working; };
    const double share_done = now();
    if (!spin_until(done, kSpinSeconds)) {
        while (!done()) {
            while_waiting();
            if (now() - share_done < 10e-3) {
                std::this_thread::yield();
            } else {
                std::this_thread::sleep_for(std::chrono::microseconds(200));
            }
        }
        const double end = now();
        backoff.record(end, share_done - start, end - share_done);
    }
    if (job.error) std::rethrow_exception(job.error);
}

}  // namespace mlpcore
