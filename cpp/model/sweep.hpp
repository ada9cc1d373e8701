#pragma once

#include "model/layout.hpp"
#include "model/stage.hpp"

namespace mlpcore {

// Takes a tile through a layout's stages and back.
template <class T>
class Sweep : public Tile<T> {
public:
    // Later contexts must agree with this one on whether to use bfloat16.
    Sweep(const Layout<T>& layout, const Rows& inputs, Index rows, Purpose purpose,
          const Context& first_context, Team& team)
        : Tile<T>(layout, inputs, rows, purpose, first_context, team), layout_(layout) {
        // Dense rows must round alike however they lie in memory.
        if (first_context.packed != nullptr && layout.in_bfloat16.front() && !inputs.sparse())
            return;
        for (const auto& stage : layout.stand_ins) {
            if (stage->reads_table(inputs, purpose)) stand_in_ = stage.get();
        }
    }

    bool reads_table() const { return stand_in_ != nullptr; }

    // With `check`, rows that are not finite throw BadData, here or in `forward`.
    void load(RowSet rows, bool check) {
        this->chosen = rows;
        if (stand_in_ == nullptr) this->read_inputs(check);
    }

    void forward(const Forward<T>& pass) {
        logits_ = pass.logits;
        for (std::size_t i = 0; i < layout_.stages.size(); ++i) stage(i).forward(*this, pass);
    }

    // Carries back the outputs' deltas.
    void backward(const Backward<T>& pass) {
        if (const auto couple = last().activation->couple; couple != nullptr && !logits_) {
            couple(outputs(), output_deltas(), output_shape());
        }
        if (pass.to_inputs)
            std::fill(this->deltas(0).data, this->deltas(layout_.inputs).data, T{0});
        for (std::size_t i = layout_.stages.size(); i-- > 0;) stage(i).backward(*this, pass);
    }

    // Runs `backward` once for each output, from δ = ∂yₒ/∂v, and calls visit(output) after each.
    template <class Visit>
    void each_output(const Backward<T>& pass, Visit visit) {
        T* const all = this->deltas(0).data;
        const Index size = this->deltas(layout_.units).data - all, stride = output_shape().stride;
        if (layout_.outputs > 1) std::copy_n(all, size, derivatives_.reserve(size));
        for (Index output = 0; output < layout_.outputs; ++output) {
            if (output > 0) std::copy_n(derivatives_.data(), size, all);
            std::fill_n(output_deltas(), output * stride, T{0});
            std::fill_n(output_deltas() + (output + 1) * stride,
                        (layout_.outputs - output - 1) * stride, T{0});
            backward(pass);
            visit(output);
        }
    }

    T* outputs() { return this->values(last().output_unit).data; }
    T* output_deltas() { return this->deltas(last().output_unit).data; }
    T* row_weights() { return this->targets() + layout_.outputs * output_shape().stride; }
    Shape output_shape() const { return this->shape(layout_.outputs); }

private:
    const Layer<T>& last() const { return layout_.layers.back(); }
    const Stage<T>& stage(std::size_t i) const {
        if (i == 0 && stand_in_ != nullptr) return *stand_in_;
        const bool rounded = this->context.packed != nullptr && layout_.in_bfloat16[i];
        return *(rounded ? layout_.in_bfloat16 : layout_.stages)[i];
    }

    const Layout<T>& layout_;
    const Stage<T>* stand_in_ = nullptr;
    Buffer<T> derivatives_;  // every f′, which the way back overwrites
    bool logits_ = false;
};

}  // namespace mlpcore
