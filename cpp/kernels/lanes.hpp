// Moving values between the lanes of vectors. xsimd has no transpose for AVX-512, so this one
// serves every instruction set.
#pragma once

#include <cstdint>

#include "kernels/simd.hpp"

namespace mlpcore {
namespace {

// Which 4-byte word of two vectors goes to word i of their first or second half. Words `Gap` apart
// are split between the halves. Within 16 bytes the patterns are those that take one instruction.
template <class T, unsigned Gap, bool Second>
struct Half {
    static constexpr unsigned get(unsigned i, unsigned words) {
        if (sizeof(T) == 4 && Gap < 4) return (i & 2 ? words : 0) + i / 4 * 4 + i % 2 * 2 + Second;
        return (i & Gap ? words : 0) + (Second ? i | Gap : i & ~Gap);
    }
};

// Doubles move as pairs of words, since xsimd's shuffle mistakes their own pattern for a zip.
template <unsigned Gap, bool Second, class V>
XSIMD_INLINE V half(V x, V y) {
    using T = typename V::value_type;
    using Pattern = Half<T, Gap * sizeof(T) / 4, Second>;
    constexpr auto words =
        xsimd::make_batch_constant<std::uint32_t, Pattern, typename V::arch_type>();
    return xsimd::bitwise_cast<T>(
        xsimd::shuffle(xsimd::bitwise_cast<float>(x), xsimd::bitwise_cast<float>(y), words));
}

// A square of as many vectors as lanes, in one round for each bit of a lane's number.
template <unsigned Gap = 1, class V>
XSIMD_INLINE void transpose_square(V* rows) {
    if constexpr (Gap < V::size) {
        MLPCORE_UNROLL
        for (unsigned i = 0; i < V::size; ++i) {
            if (i & Gap) continue;
            const V x = rows[i], y = rows[i + Gap];
            rows[i] = half<Gap, false>(x, y);
            rows[i + Gap] = half<Gap, true>(x, y);
        }
        transpose_square<2 * Gap>(rows);
    }
}

// totals[n] = the sum of the lanes of sums[n]. Folding vectors in pairs is quicker than adding up
// each alone, and each total rounds alike whatever the count.
template <int Count, unsigned Gap = 1, class T>
XSIMD_INLINE void add_lanes(Vec<T>* sums, T* totals) {
    if constexpr (Gap == kLanes<T>) {
        MLPCORE_UNROLL
        for (int n = 0; n < Count; ++n) store(totals + n * kLanes<T>, sums[n]);
    } else {
        MLPCORE_UNROLL
        for (int n = 0; n < Count; n += 2) {
            const Vec<T> x = sums[n], y = sums[n + 1 < Count ? n + 1 : n];
            sums[n / 2] = half<Gap, false>(x, y) + half<Gap, true>(x, y);
        }
        add_lanes<(Count + 1) / 2, 2 * Gap>(sums, totals);
    }
}

}  // namespace
}  // namespace mlpcore
