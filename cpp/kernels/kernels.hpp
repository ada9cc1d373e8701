// What the vector code offers. It is compiled once for each instruction set, and reached only
// through these tables of function pointers.
#pragma once

#include <cstdint>

#include "kernels/view.hpp"

namespace mlpcore {

enum class Store { assign, add, multiply };

// Memory that will be wanted next. A product asks the cache for a few lines of it with each strip
// of rows, so that it arrives while the arithmetic goes on.
struct Ahead {
    const char *next, *end;
    Index strip_bytes;
};

// C (store)= A B. Unless a kernel says otherwise, B and C have contiguous rows, and `columns` is
// rounded up to whole vectors, for which they must have room.
template <class T>
struct Product {
    View<const T> a, b;
    View<T> c;
    struct {
        Index rows, columns, depth;
    } size;
    Store store;
    bool rectify = false;    // store max(C, 0), which saves ReLU a pass of its own
    bool ones_last = false;  // A's last column is ones, and is not stored; for `product` only
    Ahead* ahead = nullptr;
};

// Values for several rows of data. A unit's values lie side by side, one row to a vector lane, and
// the next unit's start `stride` later. `rows` is rounded up to whole vectors.
struct Shape {
    Index units, rows, stride;
};

template <class T>
struct Activation {
    const char* name;
    double lowest, highest;
    bool rectifier;  // wants He's initial weights, not Glorot's
    // Replaces v by f(v) and, unless `derivatives` is null, stores f′(v) there.
    void (*apply)(T* values, T* derivatives, Shape shape, T slope);
    // Null unless the units depend on each other. Finishes the step from ∂J/∂y ⊙ f′ to δ.
    void (*couple)(const T* values, T* deltas, Shape shape);
};

template <class T>
struct LossInput {
    const T* outputs;
    const T* targets;
    const T* row_weights;
    T* deltas;  // f′ on entry and δ on return; null for the value alone
    Shape shape;
    T parameter;  // Huber's threshold, or the quantile
    T scale;      // multiplies δ
};

template <class T>
struct Loss {
    const char* name;
    bool takes_logits;
    double (*apply)(const LossInput<T>&);  // the weighted sum over rows
};

template <class T>
struct AdamStep {
    T beta1, beta2, mean_scale, root_scale, epsilon, decay;
};

template <class T>
struct RpropStep {
    T increase, decrease, smallest, largest;
};

// Which values are dropped depends on the key, the row's number and the unit's, and nothing else.
struct Dropout {
    double rate;
    std::uint64_t key;
    Index first_row, first_unit;
};

template <class Entry>
struct Registry {
    const Entry* entries;
    Index size;
};

template <class T>
struct Kernels {
    Index lanes;
    Index l2_bytes;  // of a core, on the smallest common CPUs with this instruction set
    Registry<Activation<T>> activations;  // identity first
    Registry<Loss<T>> losses;

    void (*product)(const Product<T>&);
    // The same values, in time that falls with the zeros in A. One of A's steps must be 1, with
    // room for whole vectors along it, and one of B's. The store must be `assign` or `add`.
    void (*skipping_product)(const Product<T>&);
    // For contiguous rows of A and columns of B. It rounds up `depth` in place of `columns`.
    void (*dots)(const Product<T>&);
    // to[j][i] = from[i][j]. Row i of `from` is row order[i], unless `order` is null.
    void (*transpose)(const T* from, Index from_stride, const Index* order, Index rows,
                      Index columns, T* to, Index to_stride);
    // Assigns or adds, and touches nothing past the columns.
    void (*store_rows)(View<const T> from, Index rows, Index columns, View<T> to, Store store);
    bool (*finite)(const T* values, Shape shape);
    // NaN is within only as a gap.
    bool (*within)(const T* values, Shape shape, T lowest, T highest, bool gaps);
    // Multiplies δ by ReLU's f′, which its values tell, and by `gain`.
    void (*gate)(const T* values, T* deltas, Shape shape, T gain);
    // Clears some values and raises the rest to make up. So too f′, unless that is null.
    void (*drop)(T* values, T* derivatives, Shape shape, const Dropout&);

    T (*dot)(const T* x, const T* y, Index size);
    // out = Σₜ x[t·stride] ⊙ y[t·stride], over `terms` terms
    void (*multiply)(T* out, const T* x, const T* y, Index size, Index terms, Index stride);
    // out[i][j] = x[i] y[j], where y has room for whole vectors
    void (*outer)(T* out, const T* x, Index rows, const T* y, Index columns);
    // out = a x + b y
    void (*combine)(T* out, T a, const T* x, T b, const T* y, Index size);
    void (*adam)(const AdamStep<T>&, const T* weights, const T* gradient, T* mean, T* square,
                 T* direction, Index size);
    void (*rprop)(const RpropStep<T>&, const T* gradient, T* previous, T* steps, T* direction,
                  Index size);
};

// Here the bits of a float hold a pair of bfloat16. Columns are rounded up to whole vectors.
struct Bfloat16Kernels {
    // A and B are paired along the depth, which counts pairs.
    void (*product)(const Product<float>&);
    // to(i, j) = from(2i, j) and from(2i + 1, j), or zero past the last row
    void (*pair_down)(View<const float> from, Index rows, Index columns, View<float> to);
    // to(i, j) = from(i, 2j) and from(i, 2j + 1)
    void (*pair_across)(View<const float> from, Index rows, Index columns, View<float> to);
};

struct InstructionSet {
    Kernels<float> float32;
    Kernels<double> float64;
};

}  // namespace mlpcore
