#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "bindings/interpreter.hpp"
#include "data/rows.hpp"

namespace mlpcore {

template <class T>
using Contiguous = py::array_t<T, py::array::c_style | py::array::forcecast>;

// Rows, and the Python objects whose memory they read.
struct HeldRows {
    Rows rows;
    py::object owners;
};

// A view of a 2-D array of numbers. Its reader is null if the array is anything else.
// With `or_flat`, a 1-D array is one column.
Rows view_rows(const py::array& array, bool or_flat = false);

// Points `rows` at an encoding, unless that is null.
void encode(Rows& rows, const Encoding* encoding);

template <class T>
const T* vector_of_size(const Contiguous<T>& array, Index size) {
    if (array.ndim() != 1 || array.size() != size) {
        throw py::value_error("expected a vector of " + std::to_string(size) + " numbers");
    }
    return array.data();
}

// Skips py::array's constructor, whose allocations are a tenth of a one-row prediction.
template <class T>
py::array_t<T> new_matrix(Index rows, Index columns) {
    const auto& api = py::detail::npy_api::get();
    const Py_intptr_t shape[] = {rows, columns};
    PyObject* array =
        api.PyArray_NewFromDescr_(api.PyArray_Type_, py::dtype::of<T>().release().ptr(), 2, shape,
                                  nullptr, nullptr, 0, nullptr);
    if (array == nullptr) throw py::error_already_set();
    return py::reinterpret_steal<py::array_t<T>>(array);
}

void bind_rows(py::module_& module);

}  // namespace mlpcore
