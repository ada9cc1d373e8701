// To add a loss, write its value and derivative for one output and list it in kLosses.
#pragma once

#include "kernels/activations.hpp"

namespace mlpcore {
namespace {

template <class T>
XSIMD_INLINE Response<T> squared_loss(Vec<T> y, Vec<T> target, T) {
    const Vec<T> error = y - target;
    return {error * error * T{0.5}, error};
}

template <class T>
XSIMD_INLINE Response<T> absolute_loss(Vec<T> y, Vec<T> target, T) {
    return {xsimd::abs(y - target), xsimd::sign(y - target)};
}

template <class T>
XSIMD_INLINE Response<T> huber_loss(Vec<T> y, Vec<T> target, T threshold) {
    const Vec<T> error = y - target;
    const Vec<T> clipped = xsimd::min(xsimd::max(error, Vec<T>(-threshold)), Vec<T>(threshold));
    return {clipped * (error - clipped * T{0.5}), clipped};
}

template <class T>
XSIMD_INLINE Response<T> quantile_loss(Vec<T> y, Vec<T> target, T quantile) {
    const Vec<T> error = y - target;
    const Vec<T> slope = xsimd::select(error > T{0}, Vec<T>(1 - quantile), Vec<T>(-quantile));
    return {error * slope, slope};
}

// Half the deviance. The floor keeps target/mean finite and makes 0 ln 0 zero.
template <class T>
XSIMD_INLINE Response<T> poisson_loss(Vec<T> y, Vec<T> target, T) {
    const Vec<T> floor(static_cast<T>(1e-25));
    const Vec<T> ratio = target / xsimd::max(y, floor);
    const Vec<T> value = target * xsimd::log(xsimd::max(ratio, floor)) + (y - target);
    return {xsimd::max(value, Vec<T>(0)), T{1} - ratio};
}

template <class T>
XSIMD_INLINE Response<T> sigmoid_cross_entropy(Vec<T> v, Vec<T> target, T slope) {
    const Vec<T> logit = v * slope;
    const Vec<T> tail = exponential<T>(xsimd::abs(logit), -1);
    const Vec<T> y = xsimd::select(logit > T{0}, Vec<T>(1), tail) / (T{1} + tail);
    const Vec<T> linear = xsimd::fnma(target, logit, xsimd::max(logit, Vec<T>(0)));
    return {linear + xsimd::log1p(tail), (y - target) * slope};
}

// The target is the derivative of a loss that only the caller knows.
template <class T>
XSIMD_INLINE Response<T> given_loss(Vec<T>, Vec<T> target, T) {
    return {Vec<T>(0), target};
}

// A row of weight 0 counts for nothing, even where its value has overflowed.
template <class T>
XSIMD_INLINE Vec<T> weighted(Vec<T> value, Vec<T> weight) {
    return xsimd::bitwise_cast(weight != T{0}) & (value * weight);
}

template <class T, Response<T> (*loss)(Vec<T>, Vec<T>, T)>
MLPCORE_KERNEL double sum_over_outputs(const LossInput<T>& input) {
    const LossInput<T> in = input;  // a copy cannot alias the stores below
    Vec<T> total(0);
    for (Index row = 0; row < in.shape.rows; row += kLanes<T>) {
        const Vec<T> weight = load(in.row_weights + row);
        Vec<T> sum(0);
        for (Index at = row; at < in.shape.units * in.shape.stride; at += in.shape.stride) {
            const Vec<T> target = load(in.targets + at);
            const Response<T> term = loss(load(in.outputs + at), target, in.parameter);
            // A NaN target is a gap. A NaN derivative from the caller is not, and must show.
            const auto known =
                (target == target) | xsimd::batch_bool<T, MLPCORE_ARCH>(loss == given_loss<T>);
            sum += xsimd::select(known, term.value, Vec<T>(0));
            if (in.deltas == nullptr) continue;
            store(in.deltas + at, weighted(term.derivative * load(in.deltas + at),
                                           xsimd::select(known, weight * in.scale, Vec<T>(0))));
        }
        total += weighted(sum, weight);
    }
    return xsimd::reduce_add(total);
}

template <class T>
MLPCORE_KERNEL double softmax_cross_entropy(const LossInput<T>& input) {
    const LossInput<T> in = input;
    const Index end = in.shape.units * in.shape.stride;
    Vec<T> total(0);
    for (Index row = 0; row < in.shape.rows; row += kLanes<T>) {
        const Vec<T> weight = load(in.row_weights + row);
        const SoftmaxTerms<T> terms(in.outputs + row, in.deltas ? in.deltas + row : nullptr,
                                    in.shape);
        Vec<T> mass(0), shortfall(0);
        for (Index at = row; at < end; at += in.shape.stride) {
            const Vec<T> target = load(in.targets + at);
            mass += target;
            shortfall = xsimd::fma(target, terms.largest - load(in.outputs + at), shortfall);
        }
        total += weighted(xsimd::fma(mass, xsimd::log(terms.sum), shortfall), weight);
        if (in.deltas == nullptr) continue;
        const Vec<T> share = mass / terms.sum;
        for (Index at = row; at < end; at += in.shape.stride) {
            const Vec<T> error = xsimd::fms(load(in.deltas + at), share, load(in.targets + at));
            store(in.deltas + at, weighted(error, weight * in.scale));
        }
    }
    return xsimd::reduce_add(total);
}

template <class T>
constexpr Loss<T> kLosses[] = {
    {"squared", false, sum_over_outputs<T, squared_loss<T>>},
    {"absolute", false, sum_over_outputs<T, absolute_loss<T>>},
    {"huber", false, sum_over_outputs<T, huber_loss<T>>},
    {"quantile", false, sum_over_outputs<T, quantile_loss<T>>},
    {"poisson", false, sum_over_outputs<T, poisson_loss<T>>},
    {"given", false, sum_over_outputs<T, given_loss<T>>},
    {"sigmoid_cross_entropy", true, sum_over_outputs<T, sigmoid_cross_entropy<T>>},
    {"softmax_cross_entropy", true, softmax_cross_entropy<T>},
};

}  // namespace
}  // namespace mlpcore
