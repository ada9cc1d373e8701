#pragma once

#include "kernels/simd.hpp"

namespace mlpcore {
namespace {

// A value is kept if a hash of its row's key and its unit's number falls above the rate. The words
// are of 32 bits, which every instruction set can multiply, so a double's lane has the same in
// both.
template <class T>
MLPCORE_KERNEL void drop(T* values, T* derivatives, Shape shape, const Dropout& given) {
    using Words = Vec<std::uint32_t>;
    constexpr Index kWordsInLane = sizeof(T) / 4;
    const Dropout dropout = given;  // a copy cannot alias the stores
    const Words gain = xsimd::bitwise_cast<std::uint32_t>(Vec<T>(T(1 / (1 - dropout.rate))));
    const Words threshold(static_cast<std::uint32_t>(dropout.rate * 0x1p32));
    for (Index row = 0; row < shape.rows; row += kLanes<T>) {
        std::uint32_t keys[Words::size];
        for (Index i = 0; i < Index{Words::size}; ++i) {
            std::uint64_t key =
                dropout.key + std::uint64_t(dropout.first_row + row + i / kWordsInLane);
            key *= 0x9e3779b97f4a7c15;
            keys[i] = static_cast<std::uint32_t>((key ^ key >> 32) * 0xbf58476d1ce4e5b9 >> 32);
        }
        const Words row_keys = load(keys);
        for (Index unit = 0, at = row; unit < shape.units; ++unit, at += shape.stride) {
            Words hash =
                row_keys + static_cast<std::uint32_t>(dropout.first_unit + unit) * 0x9e3779b9u;
            hash = (hash ^ hash >> 16) * 0x85ebca6bu;
            hash = (hash ^ hash >> 13) * 0xc2b2ae35u;
            const Vec<T> factor =
                xsimd::bitwise_cast<T>(xsimd::select(hash >= threshold, gain, Words(0u)));
            store(values + at, load(values + at) * factor);
            if (derivatives != nullptr) store(derivatives + at, load(derivatives + at) * factor);
        }
    }
}

}  // namespace
}  // namespace mlpcore
