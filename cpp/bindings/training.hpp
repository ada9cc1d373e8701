#pragma once

#include "base/team.hpp"
#include "bindings/arrays.hpp"
#include "model/network.hpp"
#include "optim/objective.hpp"
#include "optim/state.hpp"

namespace mlpcore {

// An objective, and all that must outlive it.
template <class T>
struct HeldObjective {
    py::object owners;
    std::shared_ptr<Team> team;
    std::shared_ptr<const Layout<T>> layout;
    std::unique_ptr<Objective<T>> objective;
};

// Too little work to repay releasing the GIL.
inline bool is_brief(double work) { return work < 40 * microsecond; }

using Numbers = std::map<std::string, double>;

template <class T>
using NamedVectors = std::map<std::string, Contiguous<T>>;

template <class T>
State<T> state_of(Numbers scalars, const NamedVectors<T>& vectors) {
    State<T> state{std::move(scalars), {}};
    for (const auto& [name, values] : vectors)
        state.vector(name, values.size()).assign(values.data());
    return state;
}

template <class T>
py::tuple export_state(const State<T>& state) {
    py::dict vectors;
    for (const auto& [name, values] : state.vectors) {
        vectors[py::str(name)] = py::array_t<T>(values.size(), values.data());
    }
    return py::make_tuple(state.scalars, vectors);
}

// objectives.hpp describes the arguments.
template <class T>
HeldObjective<T> network_objective(const Network<T>& network, const py::tuple& examples,
                                   const py::object& loss, const py::tuple& passes,
                                   std::shared_ptr<Team> team);

// The gradient by the parameters, summed over rows, and each row's by its inputs.
template <class T>
py::tuple backward(const Network<T>& network, const HeldRows& inputs,
                   const HeldRows& output_gradient, int threads);

// `function` has the methods `evaluate(weights, with_gradient)` and `gauss_newton(weights)`.
template <class T>
HeldObjective<T> python_objective(const Network<T>& network, const py::object& function,
                                  double residuals, std::shared_ptr<Team> team);

Index gauss_newton_memory(const Layout<double>& layout);

void bind_training(py::module_& module);
void bind_learner(py::module_& module);

}  // namespace mlpcore
