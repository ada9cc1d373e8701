#pragma once

#include "data/rows.hpp"
#include "model/architecture.hpp"

namespace mlpcore {

// Does a tile's job for one row, which would leave all but one of a tile's lanes idle. Here the
// units take the lanes, and nothing is transposed. The forward sums are a tile's, in the same
// order.
template <class T>
class SingleRow {
public:
    // Huge networks do better on a tile that the threads share.
    static bool suits(const Architecture<T>& architecture, const Rows& inputs) {
        return !architecture.waves.present && !inputs.sparse() &&
               architecture.parameters <= 1 << 20;
    }

    // The memory for `load` and `forward`. With derivatives it takes kParts times as much, zeroed.
    static Index size(const Architecture<T>& architecture) {
        return head_place(architecture) + kGap * (coupled(architecture) ? architecture.outputs : 0);
    }
    static constexpr Index kParts = 5;

    SingleRow(const Architecture<T>& architecture, const Rows& inputs, T* memory)
        : architecture_(architecture),
          inputs_(inputs),
          values_(memory),
          size_(size(architecture)) {}

    // These are as in Tile, but `backward` can only assign.
    void load(RowSet chosen, bool check);
    void read(const Rows& table, T* to) const { table.read(chosen_, to, unit_stride()); }
    void forward(const T* parameters, bool derivatives, bool logits = false);
    void backward(const T* parameters, T* gradient, Store);

    T* outputs() { return values_ + (coupled(architecture_) ? head_place(architecture_) : last()); }
    T* output_deltas() { return outputs() + size_; }
    T* targets() { return values_ + 3 * size_; }
    T* row_weights() { return values_ + 4 * size_; }

    // To the kernels, independent outputs are the rows of one unit. Softmax adds up its units, so
    // each of those has a vector of its own.
    Shape output_shape() const {
        const Index count = architecture_.outputs;
        return coupled(architecture_) ? Shape{count, 1, kGap}
                                      : Shape{1, count, round_up(count, kGap)};
    }
    Index unit_stride() const { return coupled(architecture_) ? kGap : 1; }

private:
    // Kernels work on whole vectors, so a gap follows each layer.
    static constexpr Index kGap = kCacheLine / Index{sizeof(T)};

    static bool coupled(const Architecture<T>& architecture) {
        return architecture.layers.back().activation->couple != nullptr;
    }
    static Index head_place(const Architecture<T>& architecture) {
        return architecture.units + kGap * (static_cast<Index>(architecture.layers.size()) + 1);
    }
    Index last() const { return head_place(architecture_) - kGap - 1 - architecture_.outputs; }

    const Architecture<T>& architecture_;
    const Kernels<T>& kernels_ = kernels<T>();
    const Rows& inputs_;
    T* const values_;  // then f′, δ, the targets and the row's weight, each `size_` further on
    const Index size_;
    RowSet chosen_{0, 0};
    bool logits_ = false;
};

}  // namespace mlpcore
