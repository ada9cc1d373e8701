// eˣ for activations. Its argument is clamped, so it needs none of a general exp's tests for
// overflow and denormals.
#pragma once

#include <cstdint>

#include "kernels/simd.hpp"

namespace mlpcore {
namespace {

// 2ʳ = (E + r)/(E − r) for E = r·coth(r·ln 2/2). `series` is E on |r| ≤ ½ as a polynomial in r²,
// highest power first, fitted at Chebyshev's nodes. It is exact to below the type's rounding.
// `limit` keeps the result and its reciprocal normal.
template <class T>
struct ExpConstants;

template <>
struct ExpConstants<float> {
    using Bits = std::int32_t;
    static constexpr int mantissa = 23, bias = 127;
    static constexpr float limit = 125;
    static constexpr float series[] = {-9.204560900e-04f, 1.155239542e-01f, 2.885390100e+00f};
};

template <>
struct ExpConstants<double> {
    using Bits = std::int64_t;
    static constexpr int mantissa = 52, bias = 1023;
    static constexpr double limit = 1021;
    static constexpr double series[] = {1.5269890637747807e-09, -1.2710139151277975e-07,
                                        1.0582188297238028e-05, -0.0009250684776954374,
                                        0.1155245300933226,     2.8853900817779268};
};

// e^(gain·x) = power·(even + odd)/(even − odd). The sigmoid and tanh must divide anyway, so for
// them this fraction takes half the terms of a polynomial. Converting to base 2 rounds x once more,
// which costs no more than the rounding of the sum that x came from.
template <class T>
struct ExpFraction {
    XSIMD_INLINE ExpFraction(Vec<T> x, T gain) {
        using C = ExpConstants<T>;
        using V = Vec<T>;
        V z = x * (gain * static_cast<T>(1.4426950408889634));
        z = xsimd::min(xsimd::max(z, V(-C::limit)), V(C::limit));  // NaN passes in this order
        // Adding this rounds z to an integer k, and leaves 2ᵏ's exponent field in the low bits.
        const V rounder(static_cast<T>((typename C::Bits{3} << (C::mantissa - 1)) + C::bias));
        const V shifted = z + rounder;
        power =
            xsimd::bitwise_cast<T>(xsimd::bitwise_cast<typename C::Bits>(shifted) << C::mantissa);
        odd = z - (shifted - rounder);
        const V square = odd * odd;
        even = V(C::series[0]);
        MLPCORE_UNROLL
        for (unsigned i = 1; i < sizeof(C::series) / sizeof(T); ++i) {
            even = xsimd::fma(even, square, V(C::series[i]));
        }
    }

    Vec<T> power, even, odd;
};

// e^(gain·x)
template <class T>
XSIMD_INLINE Vec<T> exponential(Vec<T> x, T gain = 1) {
    const auto [power, even, odd] = ExpFraction<T>(x, gain);
    return power * ((even + odd) / (even - odd));
}

// eˣ − 1, with nothing to cancel near 0
template <class T>
XSIMD_INLINE Vec<T> exponential_less_one(Vec<T> x) {
    const auto [power, even, odd] = ExpFraction<T>(x, 1);
    return xsimd::fma(power - T{1}, even, (power + T{1}) * odd) / (even - odd);
}

// 1/(1 + e^(−slope·x))
template <class T>
XSIMD_INLINE Vec<T> logistic(Vec<T> x, T slope = 1) {
    const auto [power, even, odd] = ExpFraction<T>(x, -slope);
    return (even - odd) / xsimd::fma(power, even + odd, even - odd);
}

// (e²ˣ − 1)/(e²ˣ + 1), with nothing to cancel near 0
template <class T>
XSIMD_INLINE Vec<T> hyperbolic_tangent(Vec<T> x) {
    const auto [power, even, odd] = ExpFraction<T>(x, 2);
    const Vec<T> less = power - T{1}, more = power + T{1};
    return xsimd::fma(less, even, more * odd) / xsimd::fma(more, even, less * odd);
}

// ln(1 + eˣ)
template <class T>
XSIMD_INLINE Vec<T> softplus(Vec<T> x) {
    return xsimd::max(x, Vec<T>(0)) + xsimd::log1p(exponential<T>(xsimd::abs(x), -1));
}

}  // namespace
}  // namespace mlpcore
