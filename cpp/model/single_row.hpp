#pragma once

#include "data/rows.hpp"
#include "model/layout.hpp"
#include "model/stage.hpp"

namespace mlpcore {

// Does a tile's job for one row, which would leave all but one of a tile's lanes idle. Here the
// units take the lanes, and nothing is transposed. The forward sums are a tile's, in the same
// order.
template <class T>
class SingleRow {
public:
    static bool suits(const Layout<T>& layout, const Rows& inputs, const Context& context) {
        return layout.plain() && context.dropout == 0 && context.packed == nullptr &&
               !inputs.sparse() && layout.parameters <= costs::kMostSingleRowParameters;
    }

    // The memory for `load` and `forward`. With derivatives it takes kParts times as much, zeroed.
    static Index size(const Layout<T>& layout) {
        return head_place(layout) + kGap * (coupled(layout) ? layout.outputs : 0);
    }
    static constexpr Index kParts = 5;

    SingleRow(const Layout<T>& layout, const Rows& inputs, T* memory)
        : layout_(layout), inputs_(inputs), values_(memory), size_(size(layout)) {}

    // These are as in Sweep, but `backward` can only assign.
    void load(RowSet chosen, bool check);
    void read(const Rows& table, T* to) const { table.read(chosen_, to, unit_stride()); }
    void forward(const Forward<T>& pass);
    void backward(const Backward<T>& pass);

    T* outputs() { return values_ + (coupled(layout_) ? head_place(layout_) : last()); }
    T* output_deltas() { return outputs() + size_; }
    T* targets() { return values_ + 3 * size_; }
    T* row_weights() { return values_ + 4 * size_; }

    // To the kernels, independent outputs are the rows of one unit. Softmax adds up its units, so
    // each of those has a vector of its own.
    Shape output_shape() const {
        const Index count = layout_.outputs;
        return coupled(layout_) ? Shape{count, 1, kGap} : Shape{1, count, round_up(count, kGap)};
    }
    Index unit_stride() const { return coupled(layout_) ? kGap : 1; }

private:
    // Kernels work on whole vectors, so a gap follows each layer.
    static constexpr Index kGap = kCacheLine / Index{sizeof(T)};

    static bool coupled(const Layout<T>& layout) {
        return layout.layers.back().activation->couple != nullptr;
    }
    static Index head_place(const Layout<T>& layout) {
        return layout.units + kGap * (static_cast<Index>(layout.layers.size()) + 1);
    }
    Index last() const { return head_place(layout_) - kGap - 1 - layout_.outputs; }

    const Layout<T>& layout_;
    const Kernels<T>& kernels_ = kernels<T>();
    const Rows& inputs_;
    T* const values_;  // then f′, δ, the targets and the row's weight, each `size_` further on
    const Index size_;
    RowSet chosen_{0, 0};
    bool logits_ = false;
};

}  // namespace mlpcore
