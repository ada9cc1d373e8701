#include "train/learner.hpp"

#include "base/float_mode.hpp"
#include "bindings/objectives.hpp"

namespace mlpcore {
namespace {

template <class T>
class HeldLearner {
public:
    HeldLearner(const Network<T>& network, const Method& method, const PassesTuple& passes,
                Numbers scalars, const NamedVectors<T>& vectors, int threads)
        : layout_(network.layout),
          team_(threads, true, signal_raised),
          learner_(layout_, network.parameters.data(), method, passes_of(passes),
                   state_of(std::move(scalars), vectors), team_) {}

    // The short way, for two plain arrays. Anything else, bad input included, gives None, and
    // Python takes the long way.
    py::object step_arrays(py::handle inputs, py::handle targets, const Criterion<T>& criterion) {
        const Examples examples{rows_of(inputs, layout_->inputs),
                                rows_of(targets, layout_->outputs)};
        if (examples.inputs.rows < 1 || examples.inputs.rows != examples.targets.rows)
            return py::none();
        try {
            return py::float_(run(examples, criterion, false));
        } catch (const BadData&) {
            return py::none();
        }
    }

    double step(const ExamplesTuple& examples, const py::object& loss) {
        if (!PyCallable_Check(loss.ptr()))
            return run(examples_of(examples), criterion_of<T>(loss), false);
        return run(examples_of(examples), caller_loss_of<T>(loss, layout_->outputs), true);
    }

    Network<T> network() {
        const Turn turn(busy_);
        return {layout_, Buffer<T>(learner_.weights().data(), layout_->parameters)};
    }

    py::tuple state() {
        const Turn turn(busy_);
        return export_state(learner_.state());
    }

    void scale_rate(double factor) {
        const Turn turn(busy_);
        learner_.state().scalar("rate_scale", 1) *= factor;
    }

private:
    // Waiting instead would need the GIL released, and would never end inside the caller's loss.
    class Turn {
    public:
        explicit Turn(std::atomic<bool>& busy) : busy_(busy) {
            if (busy.exchange(true, std::memory_order_acquire)) {
                throw std::runtime_error(
                    "this Learner is in the middle of a step; threads that share one need a lock");
            }
        }
        ~Turn() { busy_.store(false, std::memory_order_release); }

    private:
        std::atomic<bool>& busy_;
    };

    // No rows, unless it is a plain array of this width.
    static Rows rows_of(py::handle array, Index width) {
        if (Py_TYPE(array.ptr()) != py::detail::npy_api::get().PyArray_Type_) return {};
        const Rows rows = view_rows(py::reinterpret_borrow<py::array>(array), true);
        return rows.reader != nullptr && rows.columns == width ? rows : Rows{};
    }

    template <class Loss>
    double run(const Examples& examples, const Loss& loss, bool calls_python) {
        const Turn turn(busy_);
        double value = 0;
        const auto step = [&] { value = learner_.step(examples, loss); };
        team_.renew();
        if (calls_python ||
            !is_brief(3 * layout_->row_work * static_cast<double>(examples.inputs.rows))) {
            without_gil(step);
        } else {
            const FloatMode mode(FloatMode::kFlush);
            step();
        }
        return value;
    }

    const std::shared_ptr<const Layout<T>> layout_;
    Team team_;
    Learner<T> learner_;
    std::atomic<bool> busy_{false};
};

template <class T>
void bind_precision(py::module_& module, const char* name, const char* criterion_name) {
    using Held = HeldLearner<T>;
    py::class_<Criterion<T>>(module, criterion_name);
    py::class_<Held>(module, name)
        .def_static("criterion", &criterion_of<T>)
        .def("step_arrays", &Held::step_arrays)
        .def("step", &Held::step)
        .def("network", &Held::network)
        .def("state", &Held::state)
        .def("scale_rate", &Held::scale_rate);
    module.def("learner",
               [](const Network<T>& network, const Method& method, const PassesTuple& passes,
                  Numbers scalars, const NamedVectors<T>& vectors, int threads) {
                   return std::make_unique<Held>(network, method, passes, std::move(scalars),
                                                 vectors, threads);
               });
}

}  // namespace

void bind_learner(py::module_& module) {
    bind_precision<float>(module, "Learner32", "Criterion32");
    bind_precision<double>(module, "Learner64", "Criterion64");
}

}  // namespace mlpcore
