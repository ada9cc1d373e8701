// To add a direction or a step rule, write its class and give it a line here.
#include "optim/solver.hpp"

#include "optim/adam.hpp"
#include "optim/adaptive.hpp"
#include "optim/batch_solver.hpp"
#include "optim/conjugate_gradient.hpp"
#include "optim/fixed.hpp"
#include "optim/lbfgs.hpp"
#include "optim/levenberg_marquardt.hpp"
#include "optim/line_solver.hpp"
#include "optim/momentum.hpp"
#include "optim/parabolic.hpp"
#include "optim/rprop.hpp"
#include "optim/steepest.hpp"
#include "optim/wolfe.hpp"

namespace mlpcore {
namespace {

template <class T>
std::unique_ptr<ElementwiseDirection<T>> make_elementwise(Problem<T>& problem, const Settings& s) {
    if (s.name == "steepest") return std::make_unique<Steepest<T>>(problem, s);
    if (s.name == "momentum") return std::make_unique<Momentum<T>>(problem, s);
    if (s.name == "rprop") return std::make_unique<Rprop<T>>(problem, s);
    if (s.name == "adam") return std::make_unique<Adam<T>>(problem, s);
    throw std::invalid_argument("direction '" + s.name + "' cannot be used here");
}

template <class T>
std::unique_ptr<Direction<T>> make_direction(Problem<T>& problem, const Settings& s) {
    if (s.name == "cg") return std::make_unique<ConjugateGradient<T>>(problem, s);
    if (s.name == "lbfgs") return std::make_unique<Lbfgs<T>>(problem, s);
    return make_elementwise(problem, s);
}

template <class T>
std::unique_ptr<StepRule<T>> make_step_rule(Problem<T>& problem, const Settings& s) {
    if (s.name == "fixed") return std::make_unique<Fixed<T>>(problem, s);
    if (s.name == "adaptive") return std::make_unique<Adaptive<T>>(problem, s);
    if (s.name == "parabolic") return std::make_unique<Parabolic<T>>(problem, s);
    if (s.name == "wolfe") return std::make_unique<Wolfe<T>>(problem, s);
    throw std::invalid_argument("no step rule is called '" + s.name + "'");
}

}  // namespace

template <class T>
std::unique_ptr<Solver<T>> make_solver(Problem<T>& problem, const Method& method) {
    if (method.batch_size > 0) {
        return std::make_unique<BatchSolver<T>>(
            problem, make_elementwise(problem, method.direction), method);
    }
    if (method.direction.name == "lm") {
        return std::make_unique<LevenbergMarquardt<T>>(problem, method);
    }
    return std::make_unique<LineSolver<T>>(problem, make_direction(problem, method.direction),
                                           make_step_rule(problem, method.step));
}

template std::unique_ptr<Solver<float>> make_solver(Problem<float>&, const Method&);
template std::unique_ptr<Solver<double>> make_solver(Problem<double>&, const Method&);

}  // namespace mlpcore
