#include <atomic>

#include "bindings/arrays.hpp"
#include "bindings/network.hpp"
#include "bindings/training.hpp"

namespace {
std::atomic<int> thread_limit{0}, own_threads{1};
}

// threadpoolctl recognises the library by these, and calls them. 0 means no limit.
extern "C" PYBIND11_EXPORT int mlpcore_get_thread_limit() { return thread_limit; }
extern "C" PYBIND11_EXPORT void mlpcore_set_thread_limit(int threads) { thread_limit = threads; }

int mlpcore::known_thread_count() {
    const int limit = thread_limit, own = own_threads;
    return limit > 0 ? std::min(limit, own) : own;
}

// Nothing here relies on the GIL. Networks, rows and encodings never change, an objective or a
// trainer is used by one thread at a time, a learner refuses a second, and what threads do share is
// atomic.
PYBIND11_MODULE(_core, module, pybind11::mod_gil_not_used()) {
    using namespace mlpcore;
    select_instruction_set(available_instruction_sets().front());
    module.def("available_instruction_sets", &available_instruction_sets);
    module.def("select_instruction_set", &select_instruction_set);
    module.def("has_bfloat16", [] { return bfloat16_kernels != nullptr; });
    module.def("note_own_threads", [](int threads) { own_threads = threads; });
    module.def("thread_limit", &mlpcore_get_thread_limit);
    module.def("activation_ranges", [] {
        py::dict ranges;
        const auto [entries, size] = kernels<double>().activations;
        for (Index i = 0; i < size; ++i) {
            ranges[entries[i].name] = std::pair(entries[i].lowest, entries[i].highest);
        }
        return ranges;
    });
    module.attr("MAX_PARAMETERS") = kMaxParameters;
    module.attr("SOFTMAX_TOLERANCE") = kSoftmaxTolerance;
    module.attr("MAX_THREADS") = kMaxThreads;
    module.attr("COMPILER") = MLPCORE_COMPILER;
    module.attr("VERSION") = MLPCORE_VERSION;
    py::register_local_exception<BadData>(module, "BadData", PyExc_ValueError);
    py::register_local_exception<Cancelled>(module, "Cancelled", PyExc_RuntimeError);
    bind_rows(module);
    bind_training(module);
    bind_network(module);
    bind_learner(module);
}
