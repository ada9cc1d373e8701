// Features sin(w x + c). Its sizes are (n, k): k features for each of the network's first n inputs.
// To the kernels, an input's waves are a tiny layer whose two inputs are x and the unit of ones.
#pragma once

#include "model/stage.hpp"

namespace mlpcore {

template <class T>
class Waves final : public Stage<T> {
public:
    explicit Waves(const Site<T>& site)
        : in_{site.reads.at(0).first, checked_size(site.spec.sizes.at(0), 0, site.reads[0].count)},
          each_(site.spec.sizes.at(1)),
          offset_(site.blueprint.add_block("waves", {in_.count, 2, each_}, false)),
          ones_(site.blueprint.ones_after(site.reads[0])) {
        this->writes = site.blueprint.add_units(in_.count * each_, Units::kMultiply);
        site.blueprint.row_work += costs::kSineWork * static_cast<double>(this->writes.count);
    }

    void initialise(T* parameters, Generator& generator) const override {
        for (Index i = 0; i < in_.count; ++i) {
            T* const phases = draw(weights(parameters, i).data, each_, 1, generator);
            draw(phases, each_, 3.141592653589793, generator);
        }
    }

    void forward(Tile<T>& tile, const Forward<T>& pass) const override {
        for (Index i = 0; each_ > 0 && i < in_.count; ++i) {
            tile.kernels.product({weights(pass.parameters, i).transposed(),
                                  inputs(tile, i),
                                  tile.values(unit(i)),
                                  {each_, tile.rows(), 2},
                                  Store::assign});
        }
        sine_.apply(tile.values(unit(0)).data,
                    pass.derivatives ? tile.deltas(unit(0)).data : nullptr,
                    tile.shape(this->writes.count), 1);
    }

    void backward(Tile<T>& tile, const Backward<T>& pass) const override {
        for (Index i = 0; each_ > 0 && i < in_.count; ++i) {
            const View<T> delta = tile.deltas(unit(i));
            if (pass.gradient != nullptr) {
                tile.kernels.dots({inputs(tile, i),
                                   delta.transposed(),
                                   weights(pass.gradient, i),
                                   {2, each_, tile.rows()},
                                   pass.store});
            }
            if (!pass.to_inputs) continue;
            tile.kernels.product({weights(pass.parameters, i),
                                  delta,
                                  tile.deltas(in_.first + i),
                                  {1, tile.rows(), each_},
                                  Store::add});
        }
    }

private:
    Index unit(Index input) const { return this->writes.first + input * each_; }

    // Its frequencies, above its phases.
    template <class Value>
    View<Value> weights(Value* parameters, Index input) const {
        return matrix(parameters + offset_ + 2 * input * each_, each_);
    }

    View<T> inputs(const Tile<T>& tile, Index input) const {
        T* const x = tile.values(in_.first + input).data;
        return matrix(x, tile.values(ones_).data - x);
    }

    const Span in_;
    const Index each_, offset_, ones_;
    const Activation<T>& sine_ = find(kernels<T>().activations, "sine");
};

}  // namespace mlpcore
