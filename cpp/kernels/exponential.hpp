// eˣ for activations. Its argument is clamped, so it needs none of a general exp's tests for
// overflow and denormals, and the same parts give eˣ − 1 without cancellation.
#pragma once

#include <cstdint>

#include "kernels/simd.hpp"

namespace mlpcore {
namespace {

// `series` is the Chebyshev fit of (eʳ − 1 − r)/r² on |r| ≤ ½ ln 2, highest power first. It leaves
// an error in eʳ of 8e-9 for float and 1e-17 for double. The high part of ln 2 has few enough bits
// to be multiplied exactly. `limit` keeps eˣ and its reciprocal normal.
template <class T>
struct ExpConstants;

template <>
struct ExpConstants<float> {
    using Bits = std::int32_t;
    static constexpr int mantissa = 23, bias = 127;
    static constexpr float limit = 87, ln2_high = 0.693359375f, ln2_low = -2.12194440e-4f;
    static constexpr float series[] = {1.39262508e-3f, 8.36323288e-3f, 4.16665542e-2f,
                                       1.66665767e-1f, 0.5f};
};

template <>
struct ExpConstants<double> {
    using Bits = std::int64_t;
    static constexpr int mantissa = 52, bias = 1023;
    static constexpr double limit = 708, ln2_high = 0.693145751953125,
                            ln2_low = 1.42860682030941723212e-6;
    static constexpr double series[] = {2.5100472505694996e-08, 2.7620201591031547e-07,
                                        2.7557268276905696e-06, 2.4801521057868204e-05,
                                        1.9841269863171557e-04, 1.3888888917367081e-03,
                                        8.333333333330039e-03,  4.1666666666623824e-02,
                                        1.6666666666666669e-01, 0.5000000000000001};
};

// eˣ = power · (1 + rest)
template <class T>
struct ExpParts {
    Vec<T> power, rest;
};

template <class T>
XSIMD_INLINE ExpParts<T> exp_parts(Vec<T> x) {
    using C = ExpConstants<T>;
    using V = Vec<T>;
    x = xsimd::min(xsimd::max(x, V(-C::limit)), V(C::limit));  // in this order, NaN passes through
    // Adding this rounds x/ln 2 to an integer k and leaves 2ᵏ's exponent field in the low bits.
    const V rounder(static_cast<T>((typename C::Bits{3} << (C::mantissa - 1)) + C::bias));
    const V shifted = xsimd::fma(x, V(static_cast<T>(1.4426950408889634)), rounder);
    const V k = shifted - rounder;
    const V r = xsimd::fnma(k, V(C::ln2_low), xsimd::fnma(k, V(C::ln2_high), x));
    V series(C::series[0]);
    MLPCORE_UNROLL
    for (unsigned i = 1; i < sizeof(C::series) / sizeof(T); ++i) {
        series = xsimd::fma(series, r, V(C::series[i]));
    }
    const auto exponent = xsimd::bitwise_cast<typename C::Bits>(shifted) << C::mantissa;
    return {xsimd::bitwise_cast<T>(exponent), xsimd::fma(series, r * r, r)};
}

// eˣ + offset, with full relative accuracy for offset = −1 too.
template <class T>
XSIMD_INLINE Vec<T> exp_plus(Vec<T> x, T offset) {
    const auto [power, rest] = exp_parts<T>(x);
    return xsimd::fma(power, rest, power + offset);
}

template <class T>
XSIMD_INLINE Vec<T> exponential(Vec<T> x) {
    const auto [power, rest] = exp_parts<T>(x);
    return xsimd::fma(power, rest, power);
}

template <class T>
XSIMD_INLINE Vec<T> logistic(Vec<T> x) {
    return T{1} / exp_plus<T>(-x, 1);
}

// ln(1 + eˣ)
template <class T>
XSIMD_INLINE Vec<T> softplus(Vec<T> x) {
    return xsimd::max(x, Vec<T>(0)) + xsimd::log1p(exponential<T>(-xsimd::abs(x)));
}

}  // namespace
}  // namespace mlpcore
