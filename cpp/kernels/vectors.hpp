// Element-by-element arithmetic.
#pragma once

#include "kernels/simd.hpp"

namespace mlpcore {
namespace {

template <class T>
MLPCORE_KERNEL void multiply(T* out, const T* x, const T* y, Index size, Index terms,
                             Index stride) {
    each_element<T>(size, [=](auto get, auto put) { put(out, get(x) * get(y)); });
    for (Index at = stride; at < terms * stride; at += stride) {
        each_element<T>(
            size, [=](auto get, auto put) { put(out, get(out) + get(x + at) * get(y + at)); });
    }
}

// A row's last vector may run on into the next rows, which are written later.
template <class T>
MLPCORE_KERNEL void outer(T* out, const T* x, Index rows, const T* y, Index columns) {
    const T* const end = out + rows * columns;
    for (; end - out >= columns + kLanes<T>; out += columns, ++x) {
        const Vec<T> factor(*x);
        for (Index j = 0; j < columns; j += kLanes<T>) store(out + j, factor * load(y + j));
    }
    for (; out < end; out += columns, ++x) {
        each_element<T>(columns, [=](auto get, auto put) { put(out, *x * get(y)); });
    }
}

template <class T>
MLPCORE_KERNEL void store_rows(View<const T> from, Index rows, Index columns, View<T> to,
                               Store how) {
    for (Index i = 0; i < rows; ++i, from.data += from.row_step, to.data += to.row_step) {
        each_element<T>(columns, [=](auto get, auto put) {
            put(to.data, how == Store::add ? get(to.data) + get(from.data) : get(from.data));
        });
    }
}

// x − x is zero, unless x is infinite or NaN.
template <class T>
MLPCORE_KERNEL bool finite(const T* values, Shape shape) {
    Vec<T> marks(0);
    for (Index unit = 0; unit < shape.units; ++unit, values += shape.stride) {
        Vec<T> own(0);  // so that one unit need not wait for the last
        for (Index at = 0; at < shape.rows; at += kLanes<T>)
            own |= load(values + at) - load(values + at);
        marks |= own;
    }
    return xsimd::all(marks == T{0});
}

template <class T>
MLPCORE_KERNEL bool within(const T* values, Shape shape, T lowest, T highest, bool gaps) {
    using Bools = typename Vec<T>::batch_bool_type;
    Bools inside(true);
    each_vector<T>(shape, [&](Index at) {
        const Vec<T> value = load(values + at);
        inside = inside &
                 (((value >= lowest) & (value <= highest)) | (Bools(gaps) & xsimd::isnan(value)));
    });
    return xsimd::all(inside);
}

template <class V>
XSIMD_INLINE auto total(V lanes) {
    if constexpr (std::is_floating_point_v<V>) {
        return lanes;
    } else {
        return xsimd::reduce_add(lanes);
    }
}

template <class T>
MLPCORE_KERNEL T dot(const T* x, const T* y, Index size) {
    Vec<T> sums[4] = {Vec<T>(0), Vec<T>(0), Vec<T>(0), Vec<T>(0)};
    Index i = 0;
    while (i + 4 * kLanes<T> <= size) {
        MLPCORE_UNROLL
        for (auto& sum : sums) {
            sum = xsimd::fma(load(x + i), load(y + i), sum);
            i += kLanes<T>;
        }
    }
    for (; i + kLanes<T> <= size; i += kLanes<T>) {
        sums[0] = xsimd::fma(load(x + i), load(y + i), sums[0]);
    }
    T tail = 0;
    each_element<T>(size, [&](auto get, auto) { tail += total(get(x) * get(y)); }, i);
    if (i == 0) return tail;
    return xsimd::reduce_add((sums[0] + sums[1]) + (sums[2] + sums[3])) + tail;
}

template <class T>
MLPCORE_KERNEL void combine(T* out, T a, const T* x, T b, const T* y, Index size) {
    each_element<T>(size, [=](auto get, auto put) { put(out, a * get(x) + b * get(y)); });
}

template <class T>
MLPCORE_KERNEL void adam(const AdamStep<T>& step, const T* weights, const T* gradient, T* mean,
                         T* square, T* direction, Index size) {
    each_element<T>(size, [=, s = step](auto get, auto put) {
        const auto g = get(gradient);
        const auto m = s.beta1 * get(mean) + (1 - s.beta1) * g;
        const auto v = s.beta2 * get(square) + (1 - s.beta2) * g * g;
        put(mean, m);
        put(square, v);
        const auto spread = xsimd::sqrt(v) * s.root_scale + s.epsilon;
        put(direction, -s.mean_scale * m / spread - s.decay * get(weights));
    });
}

template <class T>
MLPCORE_KERNEL void rprop(const RpropStep<T>& step, const T* gradient, T* previous, T* steps,
                          T* direction, Index size) {
    each_element<T>(size, [=, s = step](auto get, auto put) {
        using V = decltype(get(gradient));
        const auto by_sign = [](V x, V positive, V negative, V zero) {
            return xsimd::select(x > V(0), positive, xsimd::select(x < V(0), negative, zero));
        };
        const V sign = by_sign(get(gradient), V(1), V(-1), V(0));
        const V agreement = sign * get(previous);
        const V scaled = get(steps) * by_sign(agreement, V(s.increase), V(s.decrease), V(1));
        const V length = xsimd::min(xsimd::max(scaled, V(s.smallest)), V(s.largest));
        const V kept = by_sign(agreement, sign, V(0), sign);  // after an overshoot, sit one out
        put(steps, length);
        put(previous, kept);
        put(direction, -kept * length);
    });
}

}  // namespace
}  // namespace mlpcore
