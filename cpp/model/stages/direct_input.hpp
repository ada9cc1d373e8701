// A first layer with many inputs and few units. It takes the rows as they lie in the caller's
// array, and gives the lanes to the units, so that the inputs need no transposing.
#pragma once

#include "model/stages/dense.hpp"

namespace mlpcore {

template <class T>
class DirectInput final : public Dense<T> {
public:
    explicit DirectInput(const Dense<T>& first) : Dense<T>(first) {}

    bool reads_table(const Rows& table, Purpose purpose) const override {
        return purpose != Purpose::kJacobian && table.relative_cost == 1 &&
               costs::repays_reading_directly(layer_, purpose == Purpose::kValues);
    }

    void forward(Tile<T>& tile, const Forward<T>& pass) const override {
        const Rows& table = tile.table;
        if (!table.native<T>()) {
            tile.read_inputs(true);
            return Dense<T>::forward(tile, pass);
        }
        if (!in_order(tile)) gather(tile);
        const View<const T> in = inputs(tile);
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
                tile.multiply_ahead(tile.kernels.product, product, {row + rows, rows});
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

    static bool in_order(const Tile<T>& tile) {
        return tile.chosen.order == nullptr && tile.table.subset == nullptr;
    }

    // Rows down. Those that had to be copied or converted are in the room of the inputs' units.
    View<const T> inputs(const Tile<T>& tile) const {
        if (!tile.table.template native<T>()) return tile.values(0).transposed();
        if (!in_order(tile)) return matrix(tile.values(0).data, layer_.inputs);
        const auto [data, step] = tile.table.template native_rows<T>(tile.chosen.first);
        return matrix(data, step);
    }

    void gather(Tile<T>& tile) const {
        const Index* const subset = tile.table.subset;
        for (Index i = 0; i < tile.rows(); ++i) {
            const Index row = subset != nullptr ? subset[tile.chosen[i]] : tile.chosen[i];
            std::copy_n(tile.table.template native_rows<T>(row).first, layer_.inputs,
                        tile.values(0).data + i * layer_.inputs);
        }
    }

    void store_gradient(Tile<T>& tile, const Backward<T>& pass) const override {
        const View<T> gradient = layer_.weights(pass.gradient);
        const View<const T> in = inputs(tile).transposed();
        tile.to_by_row(tile.deltas(layer_.output_unit), {0, layer_.outputs});
        tile.spread(layer_.inputs, this->work(tile), [&](Span span) {
            multiply(tile, in.from_row(span.first), span.count, gradient.from_row(span.first),
                     pass.store);
        });
        multiply(tile, tile.values(layer_.inputs), 1, gradient.from_row(layer_.inputs), pass.store);
    }

    // By δ. The product stores whole vectors, for which the gradient's rows have no room. So a few
    // of them at a time go by way of the stack.
    void multiply(Tile<T>& tile, View<const T> in, Index count, View<T> to, Store store) const {
        constexpr Index kHeight = 48;
        alignas(kCacheLine) T room[kHeight * costs::kMostDirectUnits];
        const View<T> sums = matrix(room, costs::kMostDirectUnits);
        for (Index first = 0; first < count; first += kHeight) {
            const Index height = std::min(kHeight, count - first);
            tile.kernels.product({in.from_row(first),
                                  tile.by_row(),
                                  sums,
                                  {height, layer_.outputs, tile.rows()},
                                  Store::assign});
            tile.kernels.store_rows(sums, height, layer_.outputs, to.from_row(first), store);
        }
    }
};

}  // namespace mlpcore
