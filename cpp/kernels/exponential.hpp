// eˣ for activations. Its argument is clamped, so it needs none of a general exp's tests for
// overflow and denormals, and the same parts give eˣ − 1 without cancellation.
#pragma once

#include <cstdint>

#include "kernels/simd.hpp"

namespace mlpcore {
namespace {

// `series` is the Chebyshev fit of (2ʳ − 1)/r on |r| ≤ ½, highest power first. Its relative error
// is below the type's rounding. `limit` keeps the result and its reciprocal normal.
template <class T>
struct ExpConstants;

template <>
struct ExpConstants<float> {
    using Bits = std::int32_t;
    static constexpr int mantissa = 23, bias = 127;
    static constexpr float limit = 125;
    static constexpr float series[] = {1.545316295e-04f, 1.339086336e-03f, 9.618082557e-03f,
                                       5.550357114e-02f, 2.402265076e-01f, 6.931471880e-01f};
};

template <>
struct ExpConstants<double> {
    using Bits = std::int64_t;
    static constexpr int mantissa = 52, bias = 1023;
    static constexpr double limit = 1021;
    static constexpr double series[] = {
        4.4549605981865186e-10, 7.072585949269223e-09, 1.0178062445845774e-07,
        1.321544258792169e-06,  1.525273382983612e-05, 0.0001540353044173605,
        0.0013333558146416936,  0.009618129107606888,  0.0555041086648216,
        0.24022650695910097,    0.6931471805599453};
};

// e^(gain·x) + offset, with full relative accuracy for an offset of −1 too. Converting to base 2
// rounds x once more, which costs no more than the rounding of the sum that x came from.
template <class T>
XSIMD_INLINE Vec<T> exponential(Vec<T> x, T gain = 1, T offset = 0) {
    using C = ExpConstants<T>;
    using V = Vec<T>;
    V z = x * (gain * static_cast<T>(1.4426950408889634));
    z = xsimd::min(xsimd::max(z, V(-C::limit)), V(C::limit));  // in this order, NaN passes through
    // Adding this rounds z to an integer k, and leaves 2ᵏ's exponent field in the low bits.
    const V rounder(static_cast<T>((typename C::Bits{3} << (C::mantissa - 1)) + C::bias));
    const V shifted = z + rounder;
    const V r = z - (shifted - rounder);
    const V power =
        xsimd::bitwise_cast<T>(xsimd::bitwise_cast<typename C::Bits>(shifted) << C::mantissa);
    V series(C::series[0]);
    MLPCORE_UNROLL
    for (unsigned i = 1; i < sizeof(C::series) / sizeof(T); ++i) {
        series = xsimd::fma(series, r, V(C::series[i]));
    }
    return xsimd::fma(power * r, series, power + offset);
}

template <class T>
XSIMD_INLINE Vec<T> logistic(Vec<T> x, T slope = 1) {
    return T{1} / exponential<T>(x, -slope, 1);
}

// ln(1 + eˣ)
template <class T>
XSIMD_INLINE Vec<T> softplus(Vec<T> x) {
    return xsimd::max(x, Vec<T>(0)) + xsimd::log1p(exponential<T>(xsimd::abs(x), -1));
}

}  // namespace
}  // namespace mlpcore
