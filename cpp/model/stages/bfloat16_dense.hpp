// A dense layer whose three products take bfloat16 operands. Their sums, and all else, are float32.
// Two operands that are neighbours along a product's depth share the place of one float.
#pragma once

#include "model/stages/dense.hpp"

namespace mlpcore {

class Bfloat16Dense final : public Dense<float> {
public:
    Bfloat16Dense(const Dense<float>& dense, Blueprint<float>& blueprint)
        : Dense<float>(dense),
          down_stride_(padded_stride<float>(layer_.outputs)),
          across_stride_(padded_stride<float>(pairs(layer_.outputs))),
          down_(blueprint.packed_size),
          across_(down_ + pairs(layer_.inputs + 1) * down_stride_) {
        blueprint.packed_size = across_ + layer_.inputs * across_stride_;
        blueprint.packed_units =
            std::max(blueprint.packed_units, layer_.inputs + 1 + layer_.outputs);
    }

    void pack(const float* parameters, bool for_backward, float* packed,
              Team& team) const override {
        constexpr Index kRows = 32;
        const Index height = layer_.inputs + 1;
        const auto work = static_cast<double>(costs::kReadingWork * height * layer_.outputs);
        team.run(ceil_div(height, kRows), work, [&](Index part, int) {
            const Index first = part * kRows;
            const View<const float> weights = layer_.weights(parameters).from_row(first);
            k_.pair_down(weights, std::min(kRows, height - first), layer_.outputs,
                         matrix(packed + down_, down_stride_).from_row(first / 2));
            if (!for_backward || layer_.input_unit == 0) return;  // nothing goes back to x
            k_.pair_across(weights, std::min(kRows, layer_.inputs - first), layer_.outputs,
                           matrix(packed + across_, across_stride_).from_row(first));
        });
    }

    void forward(Tile<float>& tile, const Forward<float>& pass) const override {
        const View<const float> weights = matrix(tile.context.packed + down_, down_stride_);
        const Index depth = pair_units(tile, tile.values(layer_.input_unit), layer_.inputs + 1);
        const bool rectify = rectifies(pass);
        activate(tile, pass, work(tile), rectify, [&](Span span) {
            multiply_inputs(tile, k_.product,
                            {weights.from_column(span.first).transposed(),
                             tile.packed(0),
                             tile.values(layer_.output_unit + span.first),
                             {span.count, tile.rows(), depth},
                             Store::assign,
                             rectify});
        });
    }

private:
    static Index pairs(Index count) { return ceil_div(count, 2); }

    // Into the tile's packed units. Returns how many those are.
    Index pair_units(Tile<float>& tile, View<float> units, Index count) const {
        tile.spread(pairs(count), costs::kUnitWork * count * tile.rows(), [&](Span span) {
            k_.pair_down(units.from_row(2 * span.first),
                         std::min(2 * span.count, count - 2 * span.first), tile.rows(),
                         tile.packed(span.first));
        });
        return pairs(count);
    }

    void store_gradient(Tile<float>& tile, const Backward<float>& pass) const override {
        const Index rows = tile.rows(), height = layer_.inputs + 1;
        tile.spread(height, costs::kUnitWork * height * rows, [&](Span span) {
            k_.pair_across(tile.values(layer_.input_unit + span.first), span.count, rows,
                           tile.packed(span.first));
        });
        spread_gradient(tile, pass, true, [&](Span span, View<float> gradient) {
            const View<float> delta = tile.packed(height + span.first);
            const View<float> by_row = tile.by_row().from_column(span.first);
            k_.pair_across(tile.deltas(layer_.output_unit + span.first), span.count, rows, delta);
            tile.kernels.transpose(delta.data, delta.row_step, nullptr, span.count, pairs(rows),
                                   by_row.data, by_row.row_step);
            k_.product(
                {tile.packed(0), by_row, gradient, {height, span.count, pairs(rows)}, pass.store});
        });
    }

    void carry_back(Tile<float>& tile, const Backward<float>&, const Units& part) const override {
        const View<const float> weights = matrix(tile.context.packed + across_, across_stride_)
                                              .from_row(part.first - layer_.input_unit);
        const Index depth = pair_units(tile, tile.deltas(layer_.output_unit), layer_.outputs);
        spread_back(tile, part, [&](Span span, Store store) {
            k_.product({weights.from_row(span.first),
                        tile.packed(0),
                        tile.deltas(part.first + span.first),
                        {span.count, tile.rows(), depth},
                        store});
        });
    }

    const Bfloat16Kernels& k_ = *bfloat16_kernels;
    // Among the packed weights: those paired along the inputs, and those paired along the outputs.
    const Index down_stride_, across_stride_, down_, across_;
};

}  // namespace mlpcore
