#include "bindings/model.hpp"

#include "base/float_mode.hpp"
#include "bindings/arrays.hpp"
#include "bindings/training.hpp"
#include "model/predict.hpp"

namespace mlpcore {
namespace {

using WaveCounts = std::optional<std::pair<Index, Index>>;

template <class T>
Model<T> drawn(std::shared_ptr<const Architecture<T>> architecture, std::uint64_t seed,
               std::uint64_t stream) {
    return {architecture, initial_parameters(*architecture, seed, stream)};
}

template <class T>
Model<T> given(std::shared_ptr<const Architecture<T>> architecture,
               const Contiguous<T>& parameters) {
    const Index size = architecture->parameters;
    return {architecture, Buffer<T>(vector_of_size(parameters, size), size)};
}

template <class T>
py::object make_model(const std::vector<Index>& sizes, const std::vector<std::string>& activations,
                      double slope, WaveCounts waves, std::uint64_t seed,
                      const py::object& parameters) {
    const auto architecture = std::make_shared<const Architecture<T>>(
        sizes, activations, slope, waves ? Waves{waves->first, waves->second, true} : Waves{});
    return py::cast(parameters.is_none() ? drawn(architecture, seed, 0)
                                         : given(architecture, Contiguous<T>(parameters)));
}

template <class T>
py::array parameters_view(const py::object& self) {
    const auto& parameters = self.cast<const Model<T>&>().parameters;
    py::array view = py::array_t<T>(parameters.size(), parameters.data(), self);
    py::detail::array_proxy(view.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
    return view;
}

template <class T>
void require_width(const Model<T>& model, const Rows& rows) {
    if (rows.width() != model.architecture->inputs || rows.rows < 1) {
        throw py::value_error("the rows do not fit the network");
    }
}

// The short way, for a plain array and too little work to repay threads or releasing the GIL.
// Anything else, bad input included, gives None, and Python takes the long way.
template <class T>
py::object predict_small(const Model<T>& model, py::handle input, py::handle encoding,
                         py::handle threads) {
    const Architecture<T>& architecture = *model.architecture;
    if (Py_TYPE(input.ptr()) != py::detail::npy_api::get().PyArray_Type_) return py::none();
    int overflow;
    const auto positive = [&](PyObject* n) {
        return PyLong_CheckExact(n) && PyLong_AsLongAndOverflow(n, &overflow) > 0;
    };
    if (!threads.is_none() && !positive(threads.ptr())) return py::none();
    Rows rows = view_rows(py::reinterpret_borrow<py::array>(input));
    if (!encoding.is_none()) rows.encoding = encoding.cast<const Encoding*>();
    const bool fits = rows.reader != nullptr && rows.rows > 0 &&
                      rows.width() == architecture.inputs &&
                      (rows.encoding == nullptr || rows.encoding->columns == rows.columns);
    if (!fits || architecture.row_work * static_cast<double>(rows.rows) > 40 * kMicrosecond) {
        return py::none();
    }

    auto result = new_matrix<T>(rows.rows, architecture.outputs);
    T* const outputs = result.mutable_data();
    try {
        const FloatMode mode(FloatMode::kFlush);
        Team alone(1, false);
        predict(model, rows, &outputs, 1, alone);
    } catch (const BadData&) {
        return py::none();
    }
    return std::move(result);
}

template <class T>
py::list layer_outputs(const Model<T>& model, const HeldRows& held, bool all, int threads) {
    require_width(model, held.rows);
    const auto& layers = model.architecture->layers;
    py::list results;
    std::vector<T*> outputs;
    for (auto layer = all ? layers.begin() : layers.end() - 1; layer != layers.end(); ++layer) {
        auto result = new_matrix<T>(held.rows.rows, layer->outputs);
        outputs.push_back(result.mutable_data());
        results.append(result);
    }
    Team team(threads, false, signal_raised);
    without_gil([&] {
        predict(model, held.rows, outputs.data(), static_cast<Index>(outputs.size()), team);
    });
    return results;
}

template <class T>
py::array jacobian(const Model<T>& model, const HeldRows& held, int threads) {
    require_width(model, held.rows);
    py::array_t<T> result(
        {held.rows.rows, model.architecture->outputs, model.architecture->inputs});
    T* const to = result.mutable_data();
    Team team(threads, false, signal_raised);
    without_gil([&] { input_jacobian(model, held.rows, to, team); });
    return std::move(result);
}

template <class T>
void bind_precision(py::module_& module, const char* name) {
    py::class_<Model<T>>(module, name)
        .def("parameters", &parameters_view<T>)
        .def("redrawn",
             [](const Model<T>& model, std::uint64_t seed, std::uint64_t stream) {
                 return drawn(model.architecture, seed, stream);
             })
        .def("predict_small", &predict_small<T>)
        .def("layer_outputs", &layer_outputs<T>)
        .def("input_jacobian", &jacobian<T>)
        .def("objective", &network_objective<T>)
        .def("python_objective", &python_objective<T>);
}

}  // namespace

void bind_model(py::module_& module) {
    bind_precision<float>(module, "Model32");
    bind_precision<double>(module, "Model64");
    module.def("model32", &make_model<float>);
    module.def("model64", &make_model<double>);
}

}  // namespace mlpcore
