// The product again, on pairs of bfloat16, and the rounding of float32 into such pairs.
#define MLPCORE_BFLOAT16

#include "kernels/lanes.hpp"
#include "kernels/product.hpp"

namespace mlpcore {
namespace {

using Floats = Vec<float>;
constexpr Index kWords = kLanes<float>;

// The values of `low` and then of `high`, rounded to nearest.
XSIMD_INLINE Floats rounded(Floats low, Floats high) {
#if defined(__aarch64__)
    return vreinterpretq_f32_bf16(vcvtq_high_bf16_f32(vcvtq_low_bf16_f32(low), high));
#else
    return (__m512)_mm512_cvtne2ps_pbh(high, low);
#endif
}

template <unsigned From>
struct Interleaved {
    static constexpr unsigned get(unsigned i, unsigned lanes) {
        return From + i / 2 + i % 2 * lanes;
    }
};

template <unsigned From>
XSIMD_INLINE Floats interleaved(Floats x, Floats y) {
    return xsimd::shuffle(
        x, y, xsimd::make_batch_constant<std::uint32_t, Interleaved<From>, MLPCORE_ARCH>());
}

MLPCORE_KERNEL void pair_down(View<const float> from, Index rows, Index columns, View<float> to) {
    for (Index i = 0; i < rows; i += 2, from.data += 2 * from.row_step, to.data += to.row_step) {
        for (Index j = 0; j < columns; j += kWords) {
            const Floats x = load(from.data + j);
            const Floats y = i + 1 < rows ? load(from.data + from.row_step + j) : Floats(0);
            store(to.data + j, rounded(interleaved<0>(x, y), interleaved<kWords / 2>(x, y)));
        }
    }
}

MLPCORE_KERNEL void pair_across(View<const float> from, Index rows, Index columns, View<float> to) {
    for (Index i = 0; i < rows; ++i, from.data += from.row_step, to.data += to.row_step) {
        for (Index j = 0; j < columns; j += 2 * kWords) {
            store(to.data + j / 2, rounded(load(from.data + j), load(from.data + j + kWords)));
        }
    }
}

}  // namespace

extern const Bfloat16Kernels MLPCORE_TABLE = {product<float>, pair_down, pair_across};

}  // namespace mlpcore
