// The first layer on sparse rows: each stored entry touches one row of the weights.
#pragma once

#include "model/stages/dense.hpp"

namespace mlpcore {

template <class T>
class SparseInput final : public Dense<T> {
public:
    explicit SparseInput(const Dense<T>& first) : Dense<T>(first) {}

    bool reads_table(const Rows& table, Purpose purpose) const override {
        return table.relative_cost < 1 && purpose != Purpose::kJacobian;
    }

    void forward(Tile<T>& tile, const Forward<T>& pass) const override {
        this->activate(tile, pass, sparse_work(tile), false, [&](Span span) {
            const auto weights = layer_.weights(pass.parameters).from_column(span.first);
            for (Index i = 0; i < tile.rows(); ++i) {
                T* const sums = tile.by_row().row(i) + span.first;
                std::copy_n(weights.row(layer_.inputs), span.count, sums);
                tile.table.each_entry(tile.chosen[i], [&](Index input, double value) {
                    tile.kernels.combine(sums, 1, sums, static_cast<T>(value), weights.row(input),
                                         span.count);
                });
            }
            tile.from_by_row(span, tile.values(layer_.output_unit));
        });
    }

    void backward(Tile<T>& tile, const Backward<T>& pass) const override {
        const View<T> gradient = layer_.weights(pass.gradient);
        if (pass.store == Store::assign) {
            const Index size = (layer_.inputs + 1) * layer_.outputs;
            tile.spread(size, 4 * size, [&](Span span) {
                std::fill_n(gradient.data + span.first, span.count, T{0});
            });
        }
        tile.spread(layer_.outputs, sparse_work(tile), [&](Span span) {
            tile.to_by_row(tile.deltas(layer_.output_unit), span);
            for (Index i = 0; i < tile.rows(); ++i) {
                const T* const delta = tile.by_row().row(i) + span.first;
                const auto add = [&](Index input, double value) {
                    T* const sums = gradient.row(input) + span.first;
                    tile.kernels.combine(sums, 1, sums, static_cast<T>(value), delta, span.count);
                };
                tile.table.each_entry(tile.chosen[i], add);
                add(layer_.inputs, 1);
            }
        });
    }

private:
    using Dense<T>::layer_;

    Index sparse_work(const Tile<T>& tile) const {
        return static_cast<Index>(static_cast<double>(this->work(tile)) * tile.table.relative_cost);
    }
};

}  // namespace mlpcore
