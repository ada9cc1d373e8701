// y = f(x W + b). Its sizes are its count of units. What it reads must lie side by side.
#pragma once

#include <cmath>
#include <string_view>

#include "model/stage.hpp"

namespace mlpcore {

template <class T>
class Dense : public Stage<T> {
public:
    explicit Dense(const Site<T>& site)
        : reads_(site.reads),
          slope_(site.blueprint.slope),
          relu_(site.spec.activation == "relu"),
          last_(site.last) {
        Blueprint<T>& blueprint = site.blueprint;
        Span in{reads_.at(0).first, 0};
        for (const Units& part : reads_) {
            if (part.first != in.end()) throw std::invalid_argument("a layer's inputs lie apart");
            in.count += part.count;
        }
        const Index count = checked_size(site.spec.sizes.at(0), 1);
        const auto& activation = find(kernels<T>().activations, site.spec.activation);
        if (!last_ && activation.couple != nullptr) {
            throw std::invalid_argument(site.spec.activation + " can only be the output");
        }
        const Index offset = blueprint.add_block("weights", {in.count, count}, true);
        blueprint.add_block("biases", {count}, false);
        blueprint.ones_after(in);
        this->writes =
            blueprint.add_units(count, relu_ && !last_ ? Units::kGate : Units::kMultiply);
        layer_ = {in.count, count, offset, in.first, this->writes.first, &activation};
        blueprint.layers.push_back(layer_);
        blueprint.widest = std::max(blueprint.widest, count);
    }

    // Glorot's range, or He's before a rectifier.
    void initialise(T* parameters, Generator& generator) const override {
        const Index fan = layer_.inputs + (layer_.activation->rectifier ? 0 : layer_.outputs);
        const bool sloped = std::string_view(layer_.activation->name) == "sigmoid";
        const double gain = sloped ? 1 / static_cast<double>(slope_) : 1;
        const double limit = std::sqrt(6 / static_cast<double>(fan));
        T* const biases = draw(parameters + layer_.offset, layer_.inputs * layer_.outputs,
                               gain * limit, generator);
        // With zero biases, a tanh network is an odd function and symmetry can keep it one.
        const double bias_limit = 1 / std::sqrt(static_cast<double>(layer_.inputs));
        draw(biases, layer_.outputs, gain * std::min(limit, bias_limit), generator);
    }

    // Every way of finding x W adds the same terms in the same order.
    void forward(Tile<T>& tile, const Forward<T>& pass) const override {
        const View<const T> weights = layer_.weights(pass.parameters);
        const View<T> in = tile.values(layer_.input_unit), out = tile.values(layer_.output_unit);
        const Index rows = tile.rows(), depth = layer_.inputs + 1;
        const bool skip = costs::repays_skipping(in, layer_.inputs, rows, layer_.outputs);
        const bool by_row = skip || costs::repays_units_in_lanes(layer_, rows);
        const bool rectify = rectifies(pass);
        activate(tile, pass, work(tile), rectify, [&](Span span) {
            const View<const T> columns = weights.from_column(span.first);
            if (!by_row) {
                return multiply_inputs(tile, tile.kernels.product,
                                       {columns.transposed(),
                                        in,
                                        out.from_row(span.first),
                                        {span.count, rows, depth},
                                        Store::assign,
                                        rectify});
            }
            const auto multiply = skip ? tile.kernels.skipping_product : tile.kernels.product;
            multiply({in.transposed(),
                      columns,
                      tile.by_row().from_column(span.first),
                      {rows, span.count, depth},
                      Store::assign,
                      rectify});
            tile.from_by_row(span, out);
        });
    }

    void backward(Tile<T>& tile, const Backward<T>& pass) const override {
        if (pass.gradient != nullptr) store_gradient(tile, pass);
        for (const Units& part : reads_) {
            if (part.count > 0 && (part.first > 0 || pass.to_inputs)) carry_back(tile, pass, part);
        }
    }

protected:
    Index work(const Tile<T>& tile) const { return costs::layer_work(layer_, tile.rows()); }

    void multiply_inputs(Tile<T>& tile, void (*multiply)(const Product<T>&),
                         const Product<T>& product) const {
        if (layer_.input_unit > 0) return multiply(product);
        tile.multiply_ahead(multiply, product, {tile.rows(), tile.rows()});
    }

    // Whether the product can apply f as it stores the sums.
    bool rectifies(const Forward<T>& pass) const { return relu_ && !stores_derivatives(pass); }

    // Calls find_sums(span) for parts of the units, and applies f unless those are `rectified`.
    template <class FindSums>
    void activate(Tile<T>& tile, const Forward<T>& pass, Index cost, bool rectified,
                  const FindSums& find_sums) const {
        const bool linear = rectified || (pass.logits && last_);
        const Activation<T>& f = linear ? tile.kernels.activations.entries[0] : *layer_.activation;
        const auto apply = [&](Span span) {
            const Index unit = layer_.output_unit + span.first;
            T* const values = tile.values(unit).data;
            T* const derivatives = stores_derivatives(pass) ? tile.deltas(unit).data : nullptr;
            if (!linear || derivatives)
                f.apply(values, derivatives, tile.shape(span.count), slope_);
            if (last_ || tile.context.dropout == 0) return;
            tile.kernels.drop(values, derivatives, tile.shape(span.count),
                              {tile.context.dropout, tile.context.key, tile.chosen.first, unit});
        };
        tile.spread(layer_.outputs, cost, [&](Span span) {
            find_sums(span);
            if (f.couple == nullptr) apply(span);
        });
        if (f.couple != nullptr) apply({0, layer_.outputs});
    }

    // xᵀδ. If it is to `transpose` δ, it calls multiply(span, gradient) for whole vectors of units.
    // The rest take dot products.
    template <class Multiply>
    void spread_gradient(Tile<T>& tile, const Backward<T>& pass, bool transpose,
                         const Multiply& multiply) const {
        const View<T> gradient = layer_.weights(pass.gradient);
        const Index whole = transpose ? layer_.outputs & -tile.kernels.lanes : 0;
        tile.spread(layer_.outputs, work(tile), [&](Span span) {
            const Index rest = std::clamp(whole, span.first, span.end());
            if (span.first < rest)
                multiply(Span{span.first, rest - span.first}, gradient.from_column(span.first));
            if (rest == span.end()) return;
            tile.kernels.dots({tile.values(layer_.input_unit),
                               tile.deltas(layer_.output_unit + rest).transposed(),
                               gradient.from_column(rest),
                               {layer_.inputs + 1, span.end() - rest, tile.rows()},
                               pass.store});
        });
    }

    // δ Wᵀ. Calls multiply(span, store) for spans of one part of the inputs.
    template <class Multiply>
    void spread_back(Tile<T>& tile, const Units& part, const Multiply& multiply) const {
        const Store store = part.deltas == Units::kMultiply ? Store::multiply
                            : part.deltas == Units::kAdd    ? Store::add
                                                            : Store::assign;
        tile.spread(part.count, work(tile), [&](Span span) {
            multiply(span, store);
            if (part.deltas != Units::kGate) return;
            const Index unit = part.first + span.first;
            tile.kernels.gate(tile.values(unit).data, tile.deltas(unit).data,
                              tile.shape(span.count),
                              static_cast<T>(1 / (1 - tile.context.dropout)));
        });
    }

    Layer<T> layer_;

private:
    bool stores_derivatives(const Forward<T>& pass) const {
        return pass.derivatives && this->writes.deltas == Units::kMultiply;
    }

    virtual void store_gradient(Tile<T>& tile, const Backward<T>& pass) const {
        const View<T> in = tile.values(layer_.input_unit);
        const Index rows = tile.rows();
        const bool skip = costs::repays_skipping(in, layer_.inputs, rows, layer_.outputs);
        const auto multiply = skip ? tile.kernels.skipping_product : tile.kernels.product;
        const bool transpose = skip || costs::repays_transposing(layer_, rows);
        spread_gradient(tile, pass, transpose, [&](Span span, View<T> gradient) {
            tile.to_by_row(tile.deltas(layer_.output_unit), span);
            multiply({in,
                      tile.by_row().from_column(span.first),
                      gradient,
                      {layer_.inputs + 1, span.count, rows},
                      pass.store});
        });
    }

    virtual void carry_back(Tile<T>& tile, const Backward<T>& pass, const Units& part) const {
        const View<const T> weights =
            layer_.weights(pass.parameters).from_row(part.first - layer_.input_unit);
        const View<T> delta = tile.deltas(layer_.output_unit), to = tile.deltas(part.first);
        const Index rows = tile.rows(), depth = layer_.outputs;
        const bool skip =
            part.deltas == Units::kGate && costs::repays_skipping(delta, depth, rows, part.count);
        spread_back(tile, part, [&](Span span, Store store) {
            if (!skip) {
                return tile.kernels.product({weights.from_row(span.first),
                                             delta,
                                             to.from_row(span.first),
                                             {span.count, rows, depth},
                                             store});
            }
            tile.kernels.skipping_product({delta.transposed(),
                                           weights.from_row(span.first).transposed(),
                                           tile.by_row().from_column(span.first),
                                           {rows, span.count, depth},
                                           store});
            tile.from_by_row(span, to);
        });
    }

    const std::vector<Units> reads_;
    const T slope_;
    const bool relu_, last_;
};

}  // namespace mlpcore
