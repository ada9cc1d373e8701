#pragma once

#include "base/function_ref.hpp"
#include "base/index.hpp"

namespace mlpcore {

inline constexpr int kMaxThreads = 256;

// Waking a sleeper takes about 50 µs, so a worker stays awake across gaps a few times that long.
inline constexpr double kSpinSeconds = 200e-6;

// Runs body(task, slot) for each task in [0, tasks) on the calling thread and on up to
// `threads - 1` idle workers of the process's one pool. `slot`, below `threads`, tells the threads
// apart and is 0 for the caller, who calls `while_waiting` now and then once its share is done.
// The first exception from a task is rethrown here.
//
// Any number of threads may call this at once, and so may the child of a fork.
void run_tasks(Index tasks, int threads, FunctionRef<void(Index, int)> body,
               FunctionRef<void()> while_waiting);

}  // namespace mlpcore
