// Multiplies each of the network's inputs by a learned scale.
#pragma once

#include "model/stage.hpp"

namespace mlpcore {

template <class T>
class Scales final : public Stage<T> {
public:
    explicit Scales(const Site<T>& site)
        : in_(site.reads.at(0)), offset_(site.blueprint.add_block("scales", {in_.count}, false)) {
        this->writes = site.blueprint.add_units(in_.count, Units::kAssign);
    }

    void initialise(T* parameters, Generator&) const override {
        std::fill_n(parameters + offset_, in_.count, T{1});
    }

    void forward(Tile<T>& tile, const Forward<T>& pass) const override {
        scale(tile, pass.parameters, tile.values(in_.first), tile.values(this->writes.first),
              Store::assign);
    }

    void backward(Tile<T>& tile, const Backward<T>& pass) const override {
        const View<T> in = tile.values(in_.first), delta = tile.deltas(this->writes.first);
        if (pass.to_inputs) scale(tile, pass.parameters, delta, tile.deltas(in_.first), Store::add);
        for (Index i = 0; pass.gradient != nullptr && i < in_.count; ++i) {
            tile.kernels.dots({in.from_row(i),
                               delta.from_row(i).transposed(),
                               row_vector(pass.gradient + offset_ + i),
                               {1, 1, tile.rows()},
                               pass.store});
        }
    }

private:
    void scale(Tile<T>& tile, const T* parameters, View<T> from, View<T> to, Store store) const {
        for (Index i = 0; i < in_.count; ++i) {
            tile.kernels.product({row_vector(parameters + offset_ + i),
                                  from.from_row(i),
                                  to.from_row(i),
                                  {1, tile.rows(), 1},
                                  store});
        }
    }

    const Span in_;
    const Index offset_;
};

}  // namespace mlpcore
