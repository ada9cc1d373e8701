// Shared by the kernel headers, which only kernels.cpp includes.
//
// Everything in them is in an anonymous namespace, and they call no inline function from outside
// xsimd. The linker keeps one copy of a shared inline function, and it might keep the AVX one.
#pragma once

#include <type_traits>
#include <xsimd/xsimd.hpp>

#include "kernels/kernels.hpp"

#if defined(_MSC_VER)
#define MLPCORE_UNROLL
#define MLPCORE_KERNEL __declspec(noinline)
#else
// One function with its lambdas inside. In a file this large GCC would leave some of them out of
// line, and the vectors that they capture in memory.
#define MLPCORE_KERNEL __attribute__((noinline, flatten))
// An array of sums stays in registers only if every loop over it is unrolled whole.
#define MLPCORE_UNROLL _Pragma("GCC unroll 32")
#endif

namespace mlpcore {
namespace {

template <class T>
using Vec = xsimd::batch<T, MLPCORE_ARCH>;

template <class T>
constexpr Index kLanes = Vec<T>::size;

// A vector of N lanes, for what is too short to fill a whole one. Void if there is none.
template <class T, Index N>
using SizedVec = std::conditional_t<N == kLanes<T>, Vec<T>, xsimd::make_sized_batch_t<T, N>>;

template <class T, Index N>
constexpr bool kHasVec = !std::is_void_v<SizedVec<T, N>>;

template <class T>
XSIMD_INLINE Vec<T> load(const T* from) {
    return Vec<T>::load_unaligned(from);
}

template <class T>
XSIMD_INLINE void store(T* to, Vec<T> value) {
    value.store_unaligned(to);
}

constexpr Index smaller(Index a, Index b) { return a < b ? a : b; }

// The size of the fewest near-equal parts of `total` that are at most `most`.
constexpr Index even_step(Index total, Index most) {
    const Index parts = (total + most - 1) / most;
    return (total + parts - 1) / parts;
}

// Calls visit(get, put) over [i, size), with ever narrower vectors and at last with scalars, so
// that each formula is written once.
template <class T, Index N = kLanes<T>, class Visit>
XSIMD_INLINE void each_element(Index size, Visit visit, Index i = 0) {
    if constexpr (N == 1) {
        for (; i < size; ++i) {
            visit([i](const T* from) { return from[i]; }, [i](T* to, T value) { to[i] = value; });
        }
    } else {
        if constexpr (kHasVec<T, N>) {
            using V = SizedVec<T, N>;
            for (; i + N <= size; i += N) {
                visit([i](const T* from) { return V::load_unaligned(from + i); },
                      [i](T* to, V value) { value.store_unaligned(to + i); });
            }
            if (i == size) return;
        }
        each_element<T, N / 2>(size, visit, i);
    }
}

// Calls visit(offset) for each vector of a tile.
template <class T, class Visit>
XSIMD_INLINE void each_vector(Shape shape, Visit visit) {
    const Index end = shape.units * shape.stride;
    if (shape.rows <= kLanes<T>) {
        for (Index at = 0; at < end; at += shape.stride) visit(at);
        return;
    }
    for (Index unit = 0; unit < end; unit += shape.stride) {
        for (Index at = unit; at < unit + shape.rows; at += kLanes<T>) visit(at);
    }
}

}  // namespace
}  // namespace mlpcore
