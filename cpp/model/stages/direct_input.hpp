// The first layer of a prediction, straight from the caller's array, with units in the lanes.
#pragma once

#include "model/stages/dense.hpp"

namespace mlpcore {

template <class T>
class DirectInput final : public Dense<T> {
public:
    explicit DirectInput(const Dense<T>& first) : Dense<T>(first) {}

    bool reads_table(const Rows& table, Purpose purpose) const override {
        return purpose == Purpose::kValues && table.native<T>() && table.subset == nullptr &&
               costs::repays_reading_directly(layer_);
    }

    void forward(Tile<T>& tile, const Forward<T>& pass) const override {
        const auto [data, step] = tile.table.template native_rows<T>(tile.chosen.first);
        const View<const T> in = matrix(data, step);
        this->activate(tile, pass, this->work(tile), false, [&](Span span) {
            const View<const T> weights = layer_.weights(pass.parameters).from_column(span.first);
            const View<T> sums = tile.by_row().from_column(span.first);
            for (Index row = 0; row < tile.rows(); row += costs::kDirectRows) {
                const Index rows = std::min(costs::kDirectRows, tile.rows() - row);
                Product<T> product{in.from_row(row),
                                   weights,
                                   sums.from_row(row),
                                   {rows, span.count, layer_.inputs + 1},
                                   Store::assign};
                product.ones_last = true;
                tile.kernels.product(product);
            }
            // A bad input spoils all the sums of its row. So may an overflow, which is no error.
            const auto finite = [](T value) { return std::isfinite(value); };
            for (Index row = 0; row < tile.rows(); ++row) {
                if (finite(*sums.row(row))) continue;
                if (!std::all_of(in.row(row), in.row(row) + layer_.inputs, finite)) throw BadData();
            }
            tile.from_by_row(span, tile.values(layer_.output_unit));
        });
    }

private:
    using Dense<T>::layer_;
};

}  // namespace mlpcore
