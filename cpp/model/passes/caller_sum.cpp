#include "model/passes/caller_sum.hpp"

namespace mlpcore {

template <class T>
CallerSum<T>::CallerSum(const Layout<T>& layout, const Examples& examples, CallerLoss<T> loss,
                        Team& team)
    : layout_(layout),
      examples_(examples),
      loss_(std::move(loss)),
      team_(team),
      tree_(layout.parameters, team) {}

template <class T>
double CallerSum<T>::sum_block(const T* parameters, const Context& context, Batch block, T scale,
                               T* gradient) {
    const Rows& inputs = examples_.inputs;
    const Index width = layout_.outputs, lanes = kernels<T>().lanes;
    const Index leaves = costs::leaves(layout_, block.count, inputs.relative_cost);
    const Index leaf_tiles = ceil_div(block.count, leaves * costs::tile_rows(layout_, false));
    const Index tiles = leaves * leaf_tiles;
    const double work = layout_.row_work * static_cast<double>(block.count);
    const RowSet rows = block.rows(order_.reserve(block.count));
    const View<T> outputs = matrix(outputs_.reserve(block.count * width), width);
    const View<T> slopes = matrix(slopes_.reserve(block.count * width), width);

    grow(sweeps_, tiles);
    team_.run(tiles, work, [&](Index number, int slot) {
        // Values alone need not wait, so one tile for each thread stays in cache.
        auto& sweep = sweeps_[static_cast<std::size_t>(gradient != nullptr ? number : slot)];
        if (!sweep) {
            sweep = std::make_unique<Sweep<T>>(layout_, inputs, inputs.rows, Purpose::kGradient,
                                               context, team_);
        }
        sweep->assign(slot, false);
        sweep->context = context;
        const Batch piece = block.part(number, tiles, lanes);
        sweep->load(rows.part(piece.first - block.first, piece.count), true);
        sweep->forward({parameters, gradient != nullptr});
        sweep->write(sweep->values(layout_.layers.back().output_unit), width,
                     outputs.from_row(piece.first - block.first));
    });
    const double sum = loss_(rows, outputs.data, gradient != nullptr ? slopes.data : nullptr);
    if (gradient == nullptr) return sum;

    static const Loss<T>& given = find(kernels<T>().losses, "given");
    const auto leaf = [&](Index number, T* part, int slot) {
        for (Index i = 0; i < leaf_tiles; ++i) {
            Sweep<T>& sweep = *sweeps_[static_cast<std::size_t>(number * leaf_tiles + i)];
            sweep.assign(slot, false);
            const Shape shape = sweep.output_shape();
            kernels<T>().transpose(slopes.row(sweep.chosen.first - block.first), width, nullptr,
                                   shape.rows, width, sweep.targets(), shape.stride);
            load_row_weights(sweep, examples_, sweep.chosen);
            given.apply({sweep.outputs(), sweep.targets(), sweep.row_weights(),
                         sweep.output_deltas(), shape, 0, scale});
            sweep.backward({parameters, part, i == 0 ? Store::assign : Store::add});
        }
        return 0.0;
    };
    tree_({leaf, leaves, 2 * work, false}, gradient);
    return sum;
}

template <class T>
double CallerSum<T>::operator()(const T* parameters, const Context& context, const Batch& batch,
                                double scale, T* gradient) {
    const Index blocks = ceil_div(batch.count, costs::caller_rows(layout_)),
                size = layout_.parameters;
    double sum = 0;
    for (Index number = 0; number < blocks; ++number) {
        T* const part =
            gradient != nullptr && number > 0 ? block_gradient_.reserve(size) : gradient;
        sum += sum_block(parameters, context, batch.part(number, blocks, 1), static_cast<T>(scale),
                         part);
        if (part != gradient) kernels<T>().combine(gradient, 1, gradient, 1, part, size);
    }
    return sum * scale;
}

template class CallerSum<float>;
template class CallerSum<double>;

}  // namespace mlpcore
