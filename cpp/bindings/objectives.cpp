#include "bindings/training.hpp"
#include "train/network_objective.hpp"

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

template <class T>
T finite(double value) {
    constexpr double largest = std::numeric_limits<T>::max();
    return static_cast<T>(std::clamp(value, -largest, largest));
}

}  // namespace

template <class T>
HeldObjective<T> network_objective(const Network<T>& network, const HeldRows& inputs,
                                   const HeldRows& targets,
                                   const std::optional<Contiguous<double>>& row_weights,
                                   double weight_scale, const CriterionTuple& criterion,
                                   bool summed, bool shuffled, std::shared_ptr<Team> team) {
    if (!team) throw py::type_error("an objective needs a team");
    const double* weights = row_weights ? vector_of_size(*row_weights, inputs.rows.rows) : nullptr;
    const auto& [loss, parameter, lowest, highest] = criterion;
    auto objective = std::make_unique<NetworkObjective<T>>(
        network.layout, Examples{inputs.rows, targets.rows, weights, weight_scale},
        Criterion<T>{&find(kernels<T>().losses, loss), finite<T>(parameter), finite<T>(lowest),
                     finite<T>(highest)},
        summed, shuffled, *team);
    return {py::make_tuple(inputs.owners, targets.owners, row_weights), team, network.layout,
            std::move(objective)};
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
    template HeldObjective<T> network_objective(                                             \
        const Network<T>&, const HeldRows&, const HeldRows&,                                 \
        const std::optional<Contiguous<double>>&, double, const CriterionTuple&, bool, bool, \
        std::shared_ptr<Team>);                                                              \
    template HeldObjective<T> python_objective(const Network<T>&, const py::object&, double, \
                                               std::shared_ptr<Team>);
MLPCORE_INSTANTIATE(float)
MLPCORE_INSTANTIATE(double)

}  // namespace mlpcore
