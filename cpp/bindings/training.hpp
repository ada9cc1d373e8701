#pragma once

#include "base/team.hpp"
#include "bindings/arrays.hpp"
#include "model/network.hpp"
#include "optim/objective.hpp"

namespace mlpcore {

// An objective, and all that must outlive it.
template <class T>
struct HeldObjective {
    py::object owners;
    std::shared_ptr<Team> team;
    std::shared_ptr<const Layout<T>> layout;
    std::unique_ptr<Objective<T>> objective;
};

// A loss's name and parameter, and the lowest and highest target allowed.
using CriterionTuple = std::tuple<std::string, double, double, double>;

template <class T>
HeldObjective<T> network_objective(const Network<T>& network, const HeldRows& inputs,
                                   const HeldRows& targets,
                                   const std::optional<Contiguous<double>>& row_weights,
                                   double weight_scale, const CriterionTuple& criterion,
                                   bool summed, bool shuffled, std::shared_ptr<Team> team);

// `function` has the methods `evaluate(weights, with_gradient)` and `gauss_newton(weights)`.
template <class T>
HeldObjective<T> python_objective(const Network<T>& network, const py::object& function,
                                  double residuals, std::shared_ptr<Team> team);

Index gauss_newton_memory(const Layout<double>& layout);

void bind_training(py::module_& module);

}  // namespace mlpcore
