// To add an activation, write its function and list it in kActivations.
#pragma once

#include <limits>

#include "kernels/exponential.hpp"

namespace mlpcore {
namespace {

template <class T>
struct Response {
    Vec<T> value, derivative;
};

template <class T>
XSIMD_INLINE Response<T> identity_unit(Vec<T> v, T) {
    return {v, Vec<T>(1)};
}

template <class T>
XSIMD_INLINE Response<T> sigmoid_unit(Vec<T> v, T slope) {
    const Vec<T> y = logistic<T>(v, slope);
    return {y, xsimd::fnma(y, y, y) * slope};
}

template <class T>
XSIMD_INLINE Response<T> tanh_unit(Vec<T> v, T) {
    const Vec<T> y = hyperbolic_tangent<T>(v);
    return {y, xsimd::fnma(y, y, Vec<T>(1))};
}

template <class T>
XSIMD_INLINE Response<T> relu_unit(Vec<T> v, T) {
    return {xsimd::max(v, Vec<T>(0)), xsimd::bitwise_cast(v > T{0}) & Vec<T>(1)};
}

template <class T>
XSIMD_INLINE Response<T> leaky_relu_unit(Vec<T> v, T) {
    const Vec<T> gain = xsimd::select(v > T{0}, Vec<T>(1), Vec<T>(static_cast<T>(0.01)));
    return {v * gain, gain};
}

template <class T>
XSIMD_INLINE Response<T> silu_unit(Vec<T> v, T) {
    const Vec<T> gate = logistic<T>(v);
    const Vec<T> y = v * gate;
    return {y, xsimd::fma(y, T{1} - gate, gate)};
}

// v Φ(v), with the normal distribution's Φ and density φ
template <class T>
XSIMD_INLINE Response<T> gelu_unit(Vec<T> v, T) {
    const Vec<T> share = xsimd::erfc(v * static_cast<T>(-0.7071067811865476)) * T{0.5};
    const Vec<T> density = exponential<T>(v * v, T{-0.5}) * static_cast<T>(0.3989422804014327);
    return {v * share, xsimd::fma(v, density, share)};
}

template <class T>
XSIMD_INLINE Response<T> elu_unit(Vec<T> v, T) {
    const Vec<T> below = exponential_less_one<T>(v);
    return {xsimd::select(v > T{0}, v, below), xsimd::select(v > T{0}, Vec<T>(1), below + T{1})};
}

template <class T>
XSIMD_INLINE Response<T> softplus_unit(Vec<T> v, T) {
    return {softplus<T>(v), logistic<T>(v)};
}

template <class T>
XSIMD_INLINE Response<T> softsign_unit(Vec<T> v, T) {
    const Vec<T> shrink = T{1} / (T{1} + xsimd::abs(v));
    return {v * shrink, shrink * shrink};
}

template <class T>
XSIMD_INLINE Response<T> exp_unit(Vec<T> v, T) {
    const Vec<T> y = exponential<T>(v);
    return {y, y};
}

template <class T>
XSIMD_INLINE Response<T> sine_unit(Vec<T> v, T) {
    const auto both = xsimd::sincos(v);
    return {both.first, both.second};
}

template <class T, Response<T> (*unit)(Vec<T>, T)>
MLPCORE_KERNEL void elementwise(T* values, T* derivatives, Shape shape, T slope) {
    if (derivatives == nullptr) {
        if constexpr (unit == identity_unit<T>) return;
        each_vector<T>(shape,
                       [=](Index at) { store(values + at, unit(load(values + at), slope).value); });
        return;
    }
    each_vector<T>(shape, [=](Index at) {
        const Response<T> response = unit(load(values + at), slope);
        store(values + at, response.value);
        store(derivatives + at, response.derivative);
    });
}

template <class T>
MLPCORE_KERNEL void gate(const T* values, T* deltas, Shape shape, T gain) {
    each_vector<T>(shape, [=](Index at) {
        store(deltas + at,
              xsimd::bitwise_cast(load(values + at) > T{0}) & (load(deltas + at) * gain));
    });
}

// For one vector of rows: stores e^(v − max v), which cannot overflow, unless `powers` is null.
template <class T>
struct SoftmaxTerms {
    XSIMD_INLINE SoftmaxTerms(const T* logits, T* powers, Shape shape)
        : largest(load(logits)), sum(0) {
        const Index end = shape.units * shape.stride;
        for (Index at = 0; at < end; at += shape.stride) {
            largest = xsimd::max(largest, load(logits + at));
        }
        for (Index at = 0; at < end; at += shape.stride) {
            const Vec<T> power = exponential<T>(load(logits + at) - largest);
            if (powers != nullptr) store(powers + at, power);
            sum += power;
        }
    }

    Vec<T> largest, sum;
};

template <class T>
MLPCORE_KERNEL void softmax(T* values, T* derivatives, Shape shape, T) {
    for (Index row = 0; row < shape.rows; row += kLanes<T>) {
        const Vec<T> scale = T{1} / SoftmaxTerms<T>(values + row, values + row, shape).sum;
        for (Index at = row; at < shape.units * shape.stride; at += shape.stride) {
            const Vec<T> y = load(values + at) * scale;
            store(values + at, y);
            if (derivatives != nullptr) store(derivatives + at, y);
        }
    }
}

// With g = ∂J/∂y, δ = y ⊙ g − y Σ(y ⊙ g). The first term is what `deltas` holds.
template <class T>
MLPCORE_KERNEL void couple_softmax(const T* values, T* deltas, Shape shape) {
    const Index end = shape.units * shape.stride;
    for (Index row = 0; row < shape.rows; row += kLanes<T>) {
        Vec<T> sum(0);
        for (Index at = row; at < end; at += shape.stride) sum += load(deltas + at);
        for (Index at = row; at < end; at += shape.stride) {
            store(deltas + at, xsimd::fnma(load(values + at), sum, load(deltas + at)));
        }
    }
}

constexpr double kEndless = std::numeric_limits<double>::infinity();

template <class T>
constexpr Activation<T> kActivations[] = {
    {"identity", -kEndless, kEndless, false, elementwise<T, identity_unit<T>>, nullptr},
    {"sigmoid", 0, 1, false, elementwise<T, sigmoid_unit<T>>, nullptr},
    {"tanh", -1, 1, false, elementwise<T, tanh_unit<T>>, nullptr},
    {"relu", 0, kEndless, true, elementwise<T, relu_unit<T>>, nullptr},
    {"leaky_relu", -kEndless, kEndless, true, elementwise<T, leaky_relu_unit<T>>, nullptr},
    {"silu", -0.2784645427610738, kEndless, true, elementwise<T, silu_unit<T>>, nullptr},
    {"gelu", -0.16997120747990366, kEndless, true, elementwise<T, gelu_unit<T>>, nullptr},
    {"elu", -1, kEndless, true, elementwise<T, elu_unit<T>>, nullptr},
    {"softplus", 0, kEndless, true, elementwise<T, softplus_unit<T>>, nullptr},
    {"softsign", -1, 1, false, elementwise<T, softsign_unit<T>>, nullptr},
    {"exp", 0, kEndless, false, elementwise<T, exp_unit<T>>, nullptr},
    {"sine", -1, 1, false, elementwise<T, sine_unit<T>>, nullptr},
    {"softmax", 0, 1, false, softmax<T>, couple_softmax<T>},
};

}  // namespace
}  // namespace mlpcore
