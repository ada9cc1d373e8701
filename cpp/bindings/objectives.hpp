// What Python's descriptions of examples and losses mean to the core.
#pragma once

#include "bindings/training.hpp"
#include "train/network_objective.hpp"

namespace mlpcore {

// Inputs, targets, row weights and the factor on those.
using ExamplesTuple =
    std::tuple<const HeldRows*, const HeldRows*, std::optional<Contiguous<double>>, double>;

inline Examples examples_of(const ExamplesTuple& given) {
    const auto& [inputs, targets, weights, scale] = given;
    if (inputs == nullptr) throw py::type_error("examples need inputs");
    return {inputs->rows, targets ? targets->rows : Rows{},
            weights ? vector_of_size(*weights, inputs->rows.rows) : nullptr, scale};
}

using PassesTuple = std::tuple<bool, bool, double, bool>;

inline Passes passes_of(const PassesTuple& given) {
    const auto [summed, shuffled, dropout, bfloat16] = given;
    if (!(dropout >= 0 && dropout < 1)) throw py::value_error("dropout must be in [0, 1)");
    return {summed, shuffled, dropout, bfloat16};
}

// From a loss's name and parameter, the lowest and highest target, and whether NaN is a gap.
template <class T>
Criterion<T> criterion_of(const py::handle& given) {
    const auto [loss, parameter, lowest, highest, gaps] =
        given.cast<std::tuple<std::string, double, double, double, bool>>();
    const auto finite = [](double value) {
        constexpr double largest = std::numeric_limits<T>::max();
        return static_cast<T>(std::clamp(value, -largest, largest));
    };
    return {&find(kernels<T>().losses, loss), finite(parameter), finite(lowest), finite(highest),
            gaps};
}

// From function(rows, outputs), which returns the loss and the slopes. `rows` is a slice or
// indices.
template <class T>
CallerLoss<T> caller_loss_of(py::handle function, Index width) {
    return [=](RowSet rows, const T* outputs, T* slopes) {
        double value = 0;
        with_gil([&] {
            const py::object chosen = rows.order
                                          ? py::object(py::array_t<Index>(rows.count, rows.order))
                                          : py::slice(rows.first, rows.first + rows.count, 1);
            const py::tuple result = function(chosen, py::array_t<T>({rows.count, width}, outputs));
            value = py::float_(result[0]);
            if (slopes == nullptr) return;
            const Contiguous<T> given(result[1]);
            std::copy_n(vector_of_size(given, rows.count * width), rows.count * width, slopes);
        });
        return value;
    };
}

}  // namespace mlpcore
