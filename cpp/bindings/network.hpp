#pragma once

#include "bindings/interpreter.hpp"

namespace mlpcore {

void bind_network(py::module_& module);

}  // namespace mlpcore
