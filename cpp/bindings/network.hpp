#pragma once

#include "bindings/interpreter.hpp"

namespace mlpcore {

// The default count, as Python last found it. Asking the system would take a microsecond.
int known_thread_count();

void bind_network(py::module_& module);

}  // namespace mlpcore
