// How a sum of products takes its terms. Compiled with MLPCORE_BFLOAT16, each lane of a factor is a
// pair of bfloat16, and a term is the dot product of two pairs.
#pragma once

#include "kernels/simd.hpp"

namespace mlpcore {
namespace {

#if !defined(MLPCORE_BFLOAT16)

template <class V>
XSIMD_INLINE V first_term(V x, V y) {
    return x * y;
}

template <class V>
XSIMD_INLINE V add_term(V sum, V x, V y) {
    return xsimd::fma(x, y, sum);
}

#else

XSIMD_INLINE Vec<float> add_term(Vec<float> sum, Vec<float> x, Vec<float> y) {
#if defined(__aarch64__)
    return vbfdotq_f32(sum, vreinterpretq_bf16_f32(x), vreinterpretq_bf16_f32(y));
#else
    return _mm512_dpbf16_ps(sum, (__m512bh)x.data, (__m512bh)y.data);
#endif
}

XSIMD_INLINE Vec<float> first_term(Vec<float> x, Vec<float> y) {
    return add_term(Vec<float>(0), x, y);
}

#endif

// Starting with the first term saves clearing the sum.
struct StartSum {
    template <class V>
    XSIMD_INLINE void operator()(V& sum, V x, V y) const {
        sum = first_term(x, y);
    }
};

struct AddToSum {
    template <class V>
    XSIMD_INLINE void operator()(V& sum, V x, V y) const {
        sum = add_term(sum, x, y);
    }
};

}  // namespace
}  // namespace mlpcore
