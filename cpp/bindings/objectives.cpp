#include "bindings/objectives.hpp"

namespace mlpcore {
namespace {

template <class T>
class PythonObjective final : public Objective<T> {
public:
    PythonObjective(const std::vector<Block>& blocks, py::handle function, double residuals)
        : blocks_(blocks), function_(function), residuals_(residuals) {}

    const std::vector<Block>& blocks() const override { return blocks_; }
    Index rows() const override { return 1; }
    double residuals() const override { return residuals_; }

    double evaluate(const T* weights, T* gradient) override {
        double value = 0;
        with_gil([&] {
            const py::tuple result = function_.attr("evaluate")(copy(weights), gradient != nullptr);
            value = py::float_(result[0]);
            if (gradient == nullptr) return;
            const Contiguous<T> values(result[1]);
            std::copy_n(vector_of_size(values, this->size()), this->size(), gradient);
        });
        return value;
    }

    void gauss_newton(const T* weights, SquareMatrix& result) override {
        with_gil([&] {
            const Index size = this->size();
            const Contiguous<double> flat(
                function_.attr("gauss_newton")(copy(weights)).attr("ravel")());
            const double* values = vector_of_size(flat, size * size);
            for (Index i = 0; i < size; ++i) std::copy_n(values + i * size, size, result[i]);
        });
    }

private:
    py::array copy(const T* weights) const { return py::array_t<T>(this->size(), weights); }

    const std::vector<Block>& blocks_;
    const py::handle function_;
    const double residuals_;
};

}  // namespace

template <class T>
HeldObjective<T> network_objective(const Network<T>& network, const py::tuple& examples,
                                   const py::object& loss, const py::tuple& passes,
                                   std::shared_ptr<Team> team) {
    if (!team) throw py::type_error("an objective needs a team");
    ExamplesTuple given;
    try {
        given = examples.cast<ExamplesTuple>();
    } catch (const py::cast_error&) {
        throw py::type_error("expected inputs, targets, row weights and their scale");
    }
    auto objective = std::make_unique<NetworkObjective<T>>(
        network.layout, passes_of(passes.cast<PassesTuple>()), *team);
    if (PyCallable_Check(loss.ptr())) {
        objective->use(examples_of(given), caller_loss_of<T>(loss, network.layout->outputs));
    } else {
        objective->use(examples_of(given), criterion_of<T>(loss));
    }
    // The row weights may be a converted copy.
    return {py::make_tuple(examples, std::get<2>(given), loss), team, network.layout,
            std::move(objective)};
}

template <class T>
py::tuple backward(const Network<T>& network, const HeldRows& inputs,
                   const HeldRows& output_gradient, int threads) {
    constexpr T kLargest = std::numeric_limits<T>::max();
    Team team(threads, false, signal_raised);
    NetworkObjective<T> objective(network.layout, {true}, team);
    objective.use({inputs.rows, output_gradient.rows},
                  Criterion<T>{&find(kernels<T>().losses, "given"), 0, -kLargest, kLargest});
    py::array_t<T> by_parameters(network.parameters.size());
    auto by_inputs = new_matrix<T>(inputs.rows.rows, network.layout->inputs);
    T *const gradient = by_parameters.mutable_data(), *const input_gradient =
                                                          by_inputs.mutable_data();
    without_gil([&] { objective.backward(network.parameters.data(), gradient, input_gradient); });
    return py::make_tuple(by_parameters, by_inputs);
}

template <class T>
HeldObjective<T> python_objective(const Network<T>& network, const py::object& function,
                                  double residuals, std::shared_ptr<Team> team) {
    if (!team) throw py::type_error("an objective needs a team");
    return {function, team, network.layout,
            std::make_unique<PythonObjective<T>>(network.layout->blocks, function, residuals)};
}

Index gauss_newton_memory(const Layout<double>& layout) {
    return GaussNewton<double>::memory(layout);
}

#define MLPCORE_INSTANTIATE(T)                                                               \
    template HeldObjective<T> network_objective(const Network<T>&, const py::tuple&,         \
                                                const py::object&, const py::tuple&,         \
                                                std::shared_ptr<Team>);                      \
    template py::tuple backward(const Network<T>&, const HeldRows&, const HeldRows&, int);   \
    template HeldObjective<T> python_objective(const Network<T>&, const py::object&, double, \
                                               std::shared_ptr<Team>);
MLPCORE_INSTANTIATE(float)
MLPCORE_INSTANTIATE(double)

}  // namespace mlpcore
