// Leaving the interpreter for the core, and coming back.
#pragma once

#include <pybind11/pybind11.h>

#include "base/function_ref.hpp"

namespace mlpcore {

namespace py = pybind11;

// Runs `compute` with the GIL released and denormals flushed.
void without_gil(FunctionRef<void()> compute);

// Runs `call` as Python code expects to be run, from inside `without_gil` on the same thread.
void with_gil(FunctionRef<void()> call);

// A Team's poll: runs signal handlers, and is true if one raised. `without_gil` then passes that
// exception on.
bool signal_raised();

}  // namespace mlpcore
