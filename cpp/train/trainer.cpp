#include "train/trainer.hpp"

#include "base/clock.hpp"

namespace mlpcore {
namespace {

constexpr double kNotMeasured = std::numeric_limits<double>::quiet_NaN();

// A loss this many times the first has diverged, even if it is still finite. Saturated or dead
// units could otherwise bring the gradient to zero there and pass for convergence.
constexpr double kBlowUp = 1e15;

// Reading the clock takes a tenth of the shortest iterations, so it is read only every few
// microseconds.
class Deadline {
public:
    explicit Deadline(double seconds) : start_(now()), last_(start_), end_(start_ + seconds) {}

    // As of the last reading.
    double elapsed() const { return last_ - start_; }

    bool passed() {
        if (++calls_ < period_) return false;
        const double time = now();
        if (time - last_ < 2e-6) period_ *= 2;
        calls_ = 0;
        last_ = time;
        return time >= end_;
    }

private:
    double start_, last_, end_;
    int calls_ = 0, period_ = 1;
};

}  // namespace

template <class T>
Trainer<T>::Trainer(Objective<T>& objective, Objective<T>* validation, const T* weights,
                    const Method& method, State<T> state, Team& team)
    : state_(std::move(state)),
      problem_(objective, state_, team),
      validation_(validation),
      batched_(method.batch_size > 0),
      comparable_(validation != nullptr || !(batched_ || method.tune_l2)),
      resumed_(state_.vectors.count("best") > 0),
      solver_(make_solver(problem_, method)),
      best_(state_.vector("best", problem_.size())),
      since_best_(state_.scalar("since_best")),
      first_loss_(state_.scalar("first_loss")),
      diverged_(state_.scalar("diverged")) {
    problem_.validated = validation != nullptr;
    problem_.here.weights.assign(weights);
    if (!resumed_) best_.assign(weights);
    if (method.average == 0) return;
    const bool fresh = state_.vectors.count("average") == 0;
    problem_.average = &state_.vector("average", problem_.size());
    if (fresh) problem_.average->assign(weights);
}

template <class T>
Record Trainer<T>::record(double step) {
    const Point<T>& here = problem_.here;
    const double held_out =
        validation_ ? validation_->evaluate(judged().data(), nullptr) : kNotMeasured;
    // An epoch's batches add up to one evaluation.
    const Index evaluations = problem_.evaluations + (batched_ ? Index(records_.size()) : 0);
    return {here.loss, here.gradient_norm, step, held_out, std::uint32_t(evaluations), 0};
}

template <class T>
double Trainer<T>::score(const Record& record) const {
    return validation_ ? record.validation_loss : record.loss;
}

template <class T>
bool Trainer<T>::blown_up(const Record& record) {
    // An epoch's mean loss was measured before its last step, which may have overflowed.
    const double size = batched_ ? problem_.vectors.dot(weights().data(), weights().data()) : 0;
    return !std::isfinite(record.loss + record.gradient_norm + size) ||
           record.loss > kBlowUp * std::max(first_loss_, 1.0);
}

// A resumed run measures again what it could have stored, so its data may be new.
template <class T>
void Trainer<T>::start(bool measure) {
    Point<T>& here = problem_.here;
    if (measure || !batched_) {
        problem_.evaluate(here);
    } else {
        // A new run needs its first loss, to know a blow-up by.
        here.loss = resumed_ ? kNotMeasured : problem_.value(here.weights.data());
        here.gradient_norm = kNotMeasured;
    }
    first_loss_ = std::fmax(first_loss_, here.loss);
    records_.push_back(record(0));
    best_score_ = score(records_.back());
    if (resumed_ && (comparable_ || diverged_ != 0) && since_best_ > 0) {
        const double earlier = validation_ ? validation_->evaluate(best_.data(), nullptr)
                                           : problem_.value(best_.data());
        if (!(best_score_ < earlier)) {
            best_score_ = earlier;
            return;
        }
    }
    best_.assign(judged().data());
    since_best_ = 0;
}

template <class T>
typename Trainer<T>::Status Trainer<T>::advance(const Limits& limits) {
    if (records_.empty()) throw std::logic_error("the trainer has not been started");
    Deadline deadline(limits.seconds);
    const double seconds_before = seconds_;
    for (Index done = 0; done < limits.iterations; ++done) {
        const Step step = solver_->iterate();
        if (step.outcome == Step::kStalled) return kStalled;
        ++problem_.iteration;
        Record latest = record(step.length);
        const bool late = deadline.passed();
        seconds_ = seconds_before + deadline.elapsed();
        latest.seconds = static_cast<float>(seconds_);
        records_.push_back(latest);
        ++since_best_;
        diverged_ = blown_up(latest);
        if (diverged_ != 0) return kDiverged;
        if (score(latest) < best_score_) {
            best_.assign(judged().data());
            best_score_ = score(latest);
            since_best_ = 0;
        }
        if (latest.loss <= limits.loss || latest.gradient_norm <= limits.gradient ||
            since_best() >= limits.patience || late) {
            break;
        }
    }
    return kRunning;
}

template <class T>
double Trainer<T>::best_loss() {
    if (comparable_ && !validation_) return best_score_;
    return problem_.value(best_weights().data());
}

template class Trainer<float>;
template class Trainer<double>;

}  // namespace mlpcore
