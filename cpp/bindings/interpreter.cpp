#include "bindings/interpreter.hpp"

#include <chrono>
#include <exception>
#include <thread>

#include "base/float_mode.hpp"

namespace mlpcore {
namespace {

thread_local PyThreadState* released = nullptr;

// Once the interpreter is exiting, CPython before 3.14 ends a daemon thread that asks for the GIL
// by unwinding its stack. Our callers' destructors would then touch Python objects without it, so
// the thread is parked here until the process ends.
void take_gil(PyThreadState* state) {
    struct Park {
        bool unwinding = true;
        ~Park() {
            while (unwinding) std::this_thread::sleep_for(std::chrono::hours(1));
        }
    } park;
    PyEval_RestoreThread(state);
    park.unwinding = false;
}

}  // namespace

void without_gil(FunctionRef<void()> compute) {
    std::exception_ptr error;
    PyThreadState* const outer = released;
    released = PyEval_SaveThread();
    try {
        const FloatMode mode(FloatMode::kFlush);
        compute();
    } catch (...) {
        error = std::current_exception();
    }
    take_gil(std::exchange(released, outer));
    if (PyErr_Occurred()) throw py::error_already_set();
    if (error) std::rethrow_exception(error);
}

void with_gil(FunctionRef<void()> call) {
    const FloatMode mode(FloatMode::kKeep);
    take_gil(std::exchange(released, nullptr));
    try {
        call();
    } catch (const std::exception&) {
        released = PyEval_SaveThread();
        throw;
    }
    released = PyEval_SaveThread();
}

bool signal_raised() {
    bool raised = false;
    if (released != nullptr) with_gil([&] { raised = PyErr_CheckSignals() != 0; });
    return raised;
}

}  // namespace mlpcore
