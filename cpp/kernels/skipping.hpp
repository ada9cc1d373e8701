// The matrix product for an A that is largely zeros, as ReLU's outputs and many images are. It
// adds the same terms in the same order as the plain product, less those that are zero.
//
// Rows of A have their zeros in different places, so they cannot share a load of B. Each FMA then
// needs a load of its own, which only the L1 cache can keep up with: B is copied there in panels.
#pragma once

#include <cstdint>

#include "kernels/product.hpp"
#include "kernels/transpose.hpp"

#if defined(_MSC_VER)
#include <intrin.h>
#endif

namespace mlpcore {
namespace {

// Bit k says that A(i, k) is not zero. The few terms of a slice beyond the mask are never skipped.
using Mask = std::uint64_t;
constexpr Index kMaskBits = 64;
constexpr Index kMaskedRows = 272;  // at a time: 256 inputs and a bias, with some room

// As many sums as fit the registers, if a panel of 64 rows fits the smallest L1 cache.
template <class T>
constexpr int kPanelVectors = smaller(12, 32 * 1024 / (kMaskBits * Index{sizeof(Vec<T>)}));

XSIMD_INLINE Index lowest_bit(Mask mask) {
#if defined(_MSC_VER)
    unsigned long bit;
    _BitScanForward64(&bit, mask);
    return bit;
#else
    return __builtin_ctzll(mask);
#endif
}

template <class T>
MLPCORE_KERNEL void mask_along_rows(const Product<T>& p, Index depth, Mask* masks) {
    for (Index i = 0; i < p.size.rows; ++i) {
        Mask mask = 0;
        for (Index k = 0; k < depth; k += kLanes<T>) {
            mask |= (load(p.a.data + i * p.a.row_step + k) != T{0}).mask() << k;
        }
        masks[i] = mask & (~Mask{0} >> (kMaskBits - depth));
    }
}

// Each lane gathers as many bits at a time as it is wide.
template <class T>
MLPCORE_KERNEL void mask_across_rows(const Product<T>& p, Index depth, Mask* masks) {
    using Word = xsimd::as_unsigned_integer_t<T>;
    constexpr Index kWordBits = 8 * sizeof(Word);
    for (Index i = 0; i < p.size.rows; i += kLanes<T>) {
        for (Index low = 0; low < depth; low += kWordBits) {
            Vec<Word> bits(0);
            for (Index k = smaller(depth, low + kWordBits); k-- > low;) {
                const Vec<T> ones =
                    xsimd::bitwise_cast(load(p.a.data + k * p.a.column_step + i) != T{0});
                bits = bits + bits - xsimd::bitwise_cast<Word>(ones);
            }
            Word words[kLanes<T>];
            store(words, bits);
            for (Index lane = 0; lane < kLanes<T>; ++lane) {
                masks[i + lane] = (low > 0 ? masks[i + lane] : 0) | Mask{words[lane]} << low;
            }
        }
    }
}

template <int Vectors, class T>
XSIMD_INLINE void pack_panel(const Product<T>& p, Index column, T* panel) {
    constexpr Index kWidth = Vectors * kLanes<T>;
    if (p.b.column_step != 1) {
        return transpose(p.b.data + column * p.b.column_step, p.b.column_step, nullptr,
                         smaller(kWidth, p.size.columns - column), p.size.depth, panel, kWidth);
    }
    for (Index k = 0; k < p.size.depth; ++k) {
        MLPCORE_UNROLL
        for (Index j = 0; j < kWidth; j += kLanes<T>) {
            store(panel + k * kWidth + j, load(p.b.data + k * p.b.row_step + column + j));
        }
    }
}

template <int Vectors, class T>
MLPCORE_KERNEL void multiply_panel(const Product<T>& given, const Mask* masks, Index column) {
    const Product<T> p = given;  // a copy cannot alias the stores
    alignas(kCacheLine) T panel[kMaxDepth * Vectors * kLanes<T>];
    pack_panel<Vectors>(p, column, panel);
    for (Index i = 0; i < p.size.rows; ++i) {
        Vec<T> sums[Vectors];
        MLPCORE_UNROLL
        for (Vec<T>& sum : sums) sum = Vec<T>(0);
        const auto add_term = [&, a = p.a.data + i * p.a.row_step](Index k) {
            const Vec<T> factor(a[k * p.a.column_step]);
            const T* const b = panel + k * Vectors * kLanes<T>;
            MLPCORE_UNROLL
            for (int j = 0; j < Vectors; ++j) AddToSum{}(sums[j], factor, load(b + j * kLanes<T>));
        };
        for (Mask left = masks[i]; left != 0; left &= left - 1) add_term(lowest_bit(left));
        for (Index k = kMaskBits; k < p.size.depth; ++k) add_term(k);
        store_block<1, Vectors>(p, sums, p.c.data + i * p.c.row_step + column);
    }
}

// Apart from `multiply_panel`, so that only one panel is ever on the stack.
template <int Most, class T>
XSIMD_INLINE void choose_panel(const Product<T>& p, const Mask* masks, Index column,
                               Index vectors) {
    if (vectors == Most) return multiply_panel<Most>(p, masks, column);
    if constexpr (Most > 1) choose_panel<Most - 1>(p, masks, column, vectors);
}

template <class T>
MLPCORE_KERNEL void skip_in_slice(const Product<T>& p) {
    Mask masks[kMaskedRows + kLanes<T>];
    const Index masked = smaller(p.size.depth, kMaskBits);
    p.a.column_step == 1 ? mask_along_rows(p, masked, masks) : mask_across_rows(p, masked, masks);
    const Index vectors = (p.size.columns + kLanes<T> - 1) / kLanes<T>;
    const Index step = even_step(vectors, kPanelVectors<T>);
    for (Index at = 0; at < vectors; at += step) {
        choose_panel<kPanelVectors<T>>(p, masks, at * kLanes<T>, smaller(step, vectors - at));
    }
}

template <class T>
MLPCORE_KERNEL void skipping_product(const Product<T>& p) {
    const Index step = even_step(p.size.rows, kMaskedRows);
    Product<T> part = p;
    for (Index row = 0; row < p.size.rows; row += step) {
        part.a.data = p.a.data + row * p.a.row_step;
        part.c.data = p.c.data + row * p.c.row_step;
        part.size.rows = smaller(step, p.size.rows - row);
        each_slice(part, skip_in_slice<T>);
    }
}

}  // namespace
}  // namespace mlpcore
