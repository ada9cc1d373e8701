#include "base/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#endif

#include "base/clock.hpp"
#include "base/float_mode.hpp"

namespace mlpcore {
namespace {

// Waking a sleeper takes about 50 µs, so a worker stays awake across gaps a few times that long.
constexpr double kSpinSeconds = 200e-6;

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

struct alignas(kCacheLine) Job {
    Job(Index task_count, FunctionRef<void(Index, int)> task_body)
        : tasks(task_count), body(task_body) {}

    // Runs `task` and then whichever others are unclaimed.
    void work(Index task, int slot) {
        try {
            for (; task < tasks; task = next_task++) body(task, slot);
        } catch (...) {
            next_task = tasks;
            if (!failed.exchange(true)) error = std::current_exception();
        }
    }

    const Index tasks;
    const FunctionRef<void(Index, int)> body;
    std::atomic<Index> next_task{1};  // task 0 is the caller's
    std::atomic<int> joined{0}, finished{0};
    std::atomic<bool> failed{false};
    std::exception_ptr error;
};

class alignas(kCacheLine) Worker {
public:
    // Hands over a job, unless the worker has one.
    bool offer(Job& job) {
        void* idle = nullptr;
        if (!mailbox_.compare_exchange_strong(idle, &job)) return false;
        if (!started_) start();
        if (asleep_) {
            { const std::lock_guard<std::mutex> lock(mutex_); }
            wake_.notify_one();
        }
        return true;
    }

    // Takes a job back, unless the worker has begun it. So nobody waits for a worker to wake.
    bool retract(Job& job) {
        void* offered = &job;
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
            Job& job = *static_cast<Job*>(mail);
            job.work(job.next_task++, ++job.joined);
            mailbox_ = nullptr;
            ++job.finished;
        }
    }

    std::atomic<void*> mailbox_{nullptr};  // idle, an offered job, or `this` while working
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
    Job job(tasks, body);
    Worker* const all = workers();
    Worker* helpers[kMaxThreads];
    int offered = 0;
    // Callers share the workers, so together they start no more of them than there are cores.
    const int usable = std::min(std::max(threads, hardware_threads), kMaxThreads) - 1;
    const Index wanted = backoff.active(start) ? 0 : std::min<Index>(threads, tasks) - 1;
    for (int i = 0; i < usable && offered < wanted; ++i) {
        if (all[i].offer(job)) helpers[offered++] = &all[i];
    }

    job.work(0, 0);

    int working = 0;
    for (int i = 0; i < offered; ++i) working += !helpers[i]->retract(job);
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
