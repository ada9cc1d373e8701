#include "bindings/training.hpp"

#include "train/trainer.hpp"

namespace mlpcore {
namespace {

template <class T>
struct HeldTrainer {
    py::object owners;
    std::shared_ptr<const Layout<T>> layout;
    std::unique_ptr<Trainer<T>> trainer;

    Network<T> network(const Buffer<T>& weights) const {
        return {layout, Buffer<T>(weights.data(), weights.size())};
    }
};

template <class T>
const T* parameters_for(const HeldObjective<T>& held, const Network<T>& network) {
    if (network.parameters.size() != held.objective->size()) {
        throw py::value_error("the network does not fit the objective");
    }
    return network.parameters.data();
}

template <class T>
py::tuple evaluate(HeldObjective<T>& held, const Network<T>& network, double l2,
                   bool with_gradient) {
    const T* weights = parameters_for(held, network);
    py::object gradient = py::none();
    T* to = nullptr;
    if (with_gradient) {
        py::array_t<T> array(network.parameters.size());
        to = array.mutable_data();
        gradient = std::move(array);
    }
    double loss = 0;
    without_gil([&] {
        Vectors<T> vectors(held.objective->blocks(), *held.team);
        loss = held.objective->evaluate(weights, to) + Penalty<T>{l2}.apply(vectors, weights, to);
    });
    return py::make_tuple(loss, gradient);
}

template <class T>
py::array gauss_newton(HeldObjective<T>& held, const Network<T>& network) {
    const T* weights = parameters_for(held, network);
    SquareMatrix matrix(network.parameters.size());
    without_gil([&] { held.objective->gauss_newton(weights, matrix); });
    constexpr Index bytes = sizeof(double);
    return py::array_t<double>({matrix.size(), matrix.size()}, {matrix.stride() * bytes, bytes},
                               matrix[0]);
}

template <class T>
HeldTrainer<T> make_trainer(const py::object& self, const py::object& validation,
                            const Network<T>& network, const Method& method, Numbers scalars,
                            const NamedVectors<T>& vectors) {
    auto& held = self.cast<HeldObjective<T>&>();
    auto* held_out = validation.cast<HeldObjective<T>*>();
    const T* weights = parameters_for(held, network);
    if (held_out != nullptr) parameters_for(*held_out, network);
    State<T> state = state_of(std::move(scalars), vectors);
    std::unique_ptr<Trainer<T>> trainer;
    without_gil([&] {
        trainer = std::make_unique<Trainer<T>>(*held.objective,
                                               held_out ? held_out->objective.get() : nullptr,
                                               weights, method, std::move(state), *held.team);
    });
    return {py::make_tuple(self, validation), held.layout, std::move(trainer)};
}

// The count of iterations, how many since the best, and the last record.
template <class T>
py::tuple latest(const HeldTrainer<T>& held) {
    const auto& records = held.trainer->records();
    if (records.empty()) throw py::value_error("the trainer has not been started");
    const Record& last = records.back();
    return py::make_tuple(records.size() - 1, held.trainer->since_best(), last.loss,
                          last.gradient_norm, last.step, last.validation_loss);
}

template <class T>
py::array history(const HeldTrainer<T>& held) {
    const auto& records = held.trainer->records();
    const auto count = static_cast<Index>(records.size());
    auto table = new_matrix<double>(6, count);
    double* to = table.mutable_data();
    for (const Record& record : records) {
        to[0] = record.loss;
        to[count] = record.gradient_norm;
        to[2 * count] = record.step;
        to[3 * count] = record.validation_loss;
        to[4 * count] = record.evaluations;
        to[5 * count] = record.seconds;
        ++to;
    }
    return std::move(table);
}

template <class T>
void bind_precision(py::module_& module, const char* objective_name, const char* trainer_name) {
    using Held = HeldTrainer<T>;
    py::class_<HeldObjective<T>>(module, objective_name)
        .def("evaluate", &evaluate<T>)
        .def("gauss_newton", &gauss_newton<T>)
        .def("trainer", &make_trainer<T>);
    py::class_<Held>(module, trainer_name)
        .def("start",
             [](Held& held, bool measure) { without_gil([&] { held.trainer->start(measure); }); })
        .def("advance",
             [](Held& held, Index iterations, double seconds, double loss, double gradient,
                Index patience) {
                 int status = 0;
                 without_gil([&] {
                     status =
                         held.trainer->advance({iterations, seconds, loss, gradient, patience});
                 });
                 return status;
             })
        .def("best_loss",
             [](Held& held) {
                 double loss = 0;
                 without_gil([&] { loss = held.trainer->best_loss(); });
                 return loss;
             })
        .def("scale_rate",
             [](Held& held, double factor) {
                 held.trainer->state().scalar("rate_scale", 1) *= factor;
             })
        .def("network", [](const Held& held) { return held.network(held.trainer->weights()); })
        .def("best_network",
             [](const Held& held) { return held.network(held.trainer->best_weights()); })
        .def("evaluations", [](const Held& held) { return held.trainer->evaluations(); })
        .def("latest", &latest<T>)
        .def("history", &history<T>)
        .def("state", [](Held& held) { return export_state(held.trainer->state()); });
}

Method make_method(std::string direction, Numbers direction_numbers, std::string step,
                   Numbers step_numbers, std::vector<double> rates, Index batch_size,
                   std::uint64_t seed, bool tune_l2, double average) {
    return {{std::move(direction), std::move(direction_numbers), {}},
            {std::move(step), std::move(step_numbers), std::move(rates)},
            batch_size,
            seed,
            tune_l2,
            average};
}

}  // namespace

void bind_training(py::module_& module) {
    py::class_<Team, std::shared_ptr<Team>>(module, "Team")
        .def(py::init([](int threads, bool sustained) {
            return std::make_shared<Team>(threads, sustained, signal_raised);
        }))
        .def("cancel", &Team::cancel);
    py::class_<Method>(module, "Method").def(py::init(&make_method));
    bind_precision<float>(module, "Objective32", "Trainer32");
    bind_precision<double>(module, "Objective64", "Trainer64");
}

}  // namespace mlpcore
