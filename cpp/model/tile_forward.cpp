#include <cmath>

#include "model/tile.hpp"

namespace mlpcore {

// W y for some of a layer's units. Every way of finding it adds the same terms in the same order.
template <class T>
void Tile<T>::weighted_sums(const Layer<T>& layer, const T* weights, Span span, bool skip,
                            bool rectify) {
    const Index rows = chosen_.count, depth = layer.inputs + 1;
    const T* const inputs = values(layer.unit);
    T* const outputs = values(layer.output_unit());
    const bool few_rows =
        2 * rows <= kernels_.lanes && layer.outputs >= 4 * rows && layer.inputs >= 8;
    if (!skip && !few_rows) {
        return kernels_.product({weights + span.first, 1, layer.outputs, inputs, stride_,
                                 outputs + span.first * stride_, stride_, span.count, rows, depth,
                                 Store::assign, rectify});
    }
    // Units take the lanes: a row or two would not fill them, and each row has zeros of its own.
    const auto multiply = skip ? kernels_.skipping_product : kernels_.product;
    multiply({inputs, 1, stride_, weights + span.first, layer.outputs, by_row_ + span.first,
              by_row_stride_, rows, span.count, depth, Store::assign, rectify});
    store_by_row(span, outputs);
}

// The first layer's, straight from the table. A few rows at a time are read from end to end, so
// that the hardware's prefetching can follow them.
template <class T>
void Tile<T>::sums_in_place(const Layer<T>& layer, const T* weights, Span span) {
    constexpr Index kRows = 12;
    const auto [table, step] = inputs_.native_rows<T>(chosen_.first);
    const auto sums = [&](Index row) { return by_row_ + row * by_row_stride_ + span.first; };
    for (Index row = 0; row < chosen_.count; row += kRows) {
        Product<T> product{table + row * step,
                           step,
                           1,
                           weights + span.first,
                           layer.outputs,
                           sums(row),
                           by_row_stride_,
                           std::min(kRows, chosen_.count - row),
                           span.count,
                           layer.inputs + 1,
                           Store::assign};
        product.ones_last = true;
        kernels_.product(product);
    }
    // A bad input spoils all the sums of its row. So may an overflow, which is not an error.
    const auto finite = [](T value) { return std::isfinite(value); };
    for (Index row = 0; row < chosen_.count; ++row) {
        const T* const inputs = table + row * step;
        if (!finite(*sums(row)) && !std::all_of(inputs, inputs + layer.inputs, finite)) {
            throw BadData();
        }
    }
    store_by_row(span, values(layer.output_unit()));
}

template <class T>
void Tile<T>::forward(const T* parameters, bool derivatives, bool logits) {
    logits_ = logits;
    if (architecture_.waves.present) waves_forward(parameters, derivatives);
    for (const Layer<T>& layer : architecture_.layers) {
        const T* const weights = parameters + layer.offset;
        const bool from_table = (sparse_ || in_place_) && layer.unit == 0;
        const bool skip =
            !from_table && repays_skipping(values(layer.unit), layer.inputs, layer.outputs);
        const bool with_derivatives = derivatives && !layer.gated;
        const bool rectify = layer.relu && !with_derivatives && !from_table;
        const bool linear = rectify || (logits && &layer == &architecture_.layers.back());
        const Activation<T>& activation = linear ? identity_ : *layer.activation;
        const auto activate = [&](Span span) {
            const Index unit = layer.output_unit() + span.first;
            activation.apply(values(unit), with_derivatives ? deltas(unit) : nullptr,
                             shape(span.count), architecture_.slope);
        };
        spread(layer.outputs, work(layer), [&](Span span) {
            if (!from_table) {
                weighted_sums(layer, weights, span, skip, rectify);
            } else if (sparse_) {
                sparse_forward(layer, weights, span);
            } else {
                sums_in_place(layer, weights, span);
            }
            if (activation.couple == nullptr) activate(span);
        });
        if (activation.couple != nullptr) activate({0, layer.outputs});
    }
}

template void Tile<float>::forward(const float*, bool, bool);
template void Tile<double>::forward(const double*, bool, bool);

}  // namespace mlpcore
