#include "bindings/network.hpp"

#include "base/float_mode.hpp"
#include "bindings/arrays.hpp"
#include "bindings/training.hpp"
#include "model/passes/predict.hpp"

namespace mlpcore {
namespace {

using StageTuple = std::tuple<std::string, std::vector<Index>, std::vector<Index>, std::string>;

template <class T>
std::shared_ptr<const Layout<T>> make_layout(Index inputs, const std::vector<StageTuple>& stages,
                                             double slope) {
    std::vector<StageSpec> specs;
    for (const auto& [kind, reads, sizes, activation] : stages) {
        specs.push_back({kind, reads, sizes, activation});
    }
    return std::make_shared<const Layout<T>>(inputs, specs, slope);
}

py::list parameter_blocks(Index inputs, const std::vector<StageTuple>& stages) {
    const auto layout = make_layout<double>(inputs, stages, 1);
    py::list blocks;
    for (const NamedBlock& block : layout->named_blocks) {
        blocks.append(py::make_tuple(block.name, block.layer, block.offset,
                                     py::tuple(py::cast(block.shape))));
    }
    return blocks;
}

template <class T>
Network<T> drawn(std::shared_ptr<const Layout<T>> layout, std::uint64_t seed,
                 std::uint64_t stream) {
    return {layout, layout->initial_parameters(seed, stream)};
}

template <class T>
Network<T> given(std::shared_ptr<const Layout<T>> layout, const Contiguous<T>& parameters) {
    const Index size = layout->parameters;
    return {layout, Buffer<T>(vector_of_size(parameters, size), size)};
}

template <class T>
py::object make_network(Index inputs, const std::vector<StageTuple>& stages, double slope,
                        std::uint64_t seed, const py::object& parameters) {
    const auto layout = make_layout<T>(inputs, stages, slope);
    return py::cast(parameters.is_none() ? drawn(layout, seed, 0)
                                         : given(layout, Contiguous<T>(parameters)));
}

template <class T>
py::array parameters_view(const py::object& self) {
    const auto& parameters = self.cast<const Network<T>&>().parameters;
    py::array view = py::array_t<T>(parameters.size(), parameters.data(), self);
    py::detail::array_proxy(view.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
    return view;
}

template <class T>
void require_width(const Network<T>& network, const Rows& rows) {
    if (rows.width() != network.layout->inputs || rows.rows < 1) {
        throw py::value_error("the rows do not fit the network");
    }
}

// Predictions that follow each other closely keep the workers awake, as training does.
struct Succession {
    static bool is_quick() { return now() - last < kSpinSeconds; }
    static void note() { last = now(); }

    static inline thread_local double last = 0;
};

// The short way, for a plain array and too little work to repay releasing the GIL. Anything else,
// bad input included, gives None, and Python takes the long way.
template <class T>
py::object predict_small(const Network<T>& network, py::handle input, py::handle encoding,
                         py::handle threads) {
    const Layout<T>& layout = *network.layout;
    if (Py_TYPE(input.ptr()) != py::detail::npy_api::get().PyArray_Type_) return py::none();
    int overflow;
    long count = threads.is_none() ? known_thread_count() : 0;
    if (PyLong_CheckExact(threads.ptr()))
        count = PyLong_AsLongAndOverflow(threads.ptr(), &overflow);
    if (count < 1) return py::none();
    Rows rows = view_rows(py::reinterpret_borrow<py::array>(input));
    if (!encoding.is_none()) rows.encoding = encoding.cast<const Encoding*>();
    const bool fits = rows.reader != nullptr && rows.rows > 0 && rows.width() == layout.inputs &&
                      (rows.encoding == nullptr || rows.encoding->columns == rows.columns);
    const double work = layout.row_work * static_cast<double>(rows.rows);
    if (!fits || !is_brief(work)) return py::none();
    const bool divisible = Team::could_divide(work);

    auto result = new_matrix<T>(rows.rows, layout.outputs);
    T* const outputs = result.mutable_data();
    try {
        const FloatMode mode(FloatMode::kFlush);
        Team team(static_cast<int>(std::min<long>(count, kMaxThreads)),
                  divisible && Succession::is_quick());
        predict(network, rows, &outputs, 1, false, team);
    } catch (const BadData&) {
        return py::none();
    }
    if (divisible) Succession::note();
    return std::move(result);
}

template <class T>
py::list layer_outputs(const Network<T>& network, const HeldRows& held, bool all, bool bfloat16,
                       int threads) {
    require_width(network, held.rows);
    const auto& layers = network.layout->layers;
    py::list results;
    std::vector<T*> outputs;
    for (auto layer = all ? layers.begin() : layers.end() - 1; layer != layers.end(); ++layer) {
        auto result = new_matrix<T>(held.rows.rows, layer->outputs);
        outputs.push_back(result.mutable_data());
        results.append(result);
    }
    Team team(threads, Succession::is_quick(), signal_raised);
    without_gil([&] {
        predict(network, held.rows, outputs.data(), static_cast<Index>(outputs.size()), bfloat16,
                team);
    });
    Succession::note();
    return results;
}

template <class T>
py::array jacobian(const Network<T>& network, const HeldRows& held, int threads) {
    require_width(network, held.rows);
    py::array_t<T> result({held.rows.rows, network.layout->outputs, network.layout->inputs});
    T* const to = result.mutable_data();
    Team team(threads, false, signal_raised);
    without_gil([&] { input_jacobian(network, held.rows, to, team); });
    return std::move(result);
}

template <class T>
void bind_precision(py::module_& module, const char* name) {
    py::class_<Network<T>>(module, name)
        .def("parameters", &parameters_view<T>)
        .def("redrawn", [](const Network<T>& network, std::uint64_t seed,
                           std::uint64_t stream) { return drawn(network.layout, seed, stream); })
        .def("predict_small", &predict_small<T>)
        .def("layer_outputs", &layer_outputs<T>)
        .def("input_jacobian", &jacobian<T>)
        .def("backward", &backward<T>)
        .def("objective", &network_objective<T>)
        .def("python_objective", &python_objective<T>);
}

}  // namespace

void bind_network(py::module_& module) {
    bind_precision<float>(module, "Network32");
    bind_precision<double>(module, "Network64");
    module.def("parameter_blocks", &parameter_blocks);
    module.def("gauss_newton_memory", [](Index inputs, const std::vector<StageTuple>& stages) {
        return gauss_newton_memory(*make_layout<double>(inputs, stages, 1));
    });
    module.def("network32", &make_network<float>);
    module.def("network64", &make_network<double>);
}

}  // namespace mlpcore
