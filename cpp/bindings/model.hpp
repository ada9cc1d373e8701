#pragma once

#include "bindings/interpreter.hpp"

namespace mlpcore {

void bind_model(py::module_& module);

}  // namespace mlpcore
