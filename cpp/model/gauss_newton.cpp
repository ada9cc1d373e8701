#include "model/gauss_newton.hpp"

#include <cmath>

namespace mlpcore {
namespace {

// Two panels of J, of this many rows and columns at most, take under half of a 512 KB L2 cache.
constexpr Index kPanelRows = 128;
constexpr Index kWidestPanel = 104;
constexpr Index kPanelStride = padded_stride<double>(kWidestPanel + 8);
constexpr Index kTaskRows = 64;

}  // namespace

template <class T>
GaussNewton<T>::GaussNewton(const Architecture<T>& architecture, const Examples& examples,
                            Team& team)
    : architecture_(architecture),
      examples_(examples),
      team_(team),
      factor_stride_(2 * architecture.units),
      chunk_rows_(std::min(examples.inputs.rows, ceil_div(2048, architecture.outputs))),
      factors_(chunk_rows_ * architecture.outputs * factor_stride_),
      workspaces_(kMaxThreads) {
    if (architecture.waves.present) {
        throw std::invalid_argument("direction 'lm' cannot train a network with waves");
    }
    // The width changes no element's rounding, so it may suit the threads: two blocks for each.
    const Index size = architecture.parameters;
    const double threads =
        team.threads_for(static_cast<double>(size) * static_cast<double>(size * chunk_rows_));
    const Index panels =
        std::max(ceil_div(size, kWidestPanel), static_cast<Index>(2 * std::sqrt(threads - 1)));
    width_ = std::max<Index>(24, round_up(ceil_div(size, panels), 8));
    for (Index top = 0; top < size; top += width_) {
        for (Index left = top + width_; left < size; left += width_) blocks_.push_back({top, left});
    }
    // Those on the diagonal are half the work, and even out the threads' loads at the end.
    for (Index top = 0; top < size; top += width_) blocks_.push_back({top, top});
}

template <class T>
void GaussNewton<T>::store_factors(const T* parameters, double scale, Index first, Index count,
                                   double* to, int slot) {
    auto& held = workspaces_[static_cast<std::size_t>(slot)].tile;
    if (!held)
        held = std::make_unique<Tile<T>>(architecture_, examples_.inputs, kTaskRows,
                                         Tile<T>::kJacobian, team_, slot);
    Tile<T>& tile = *held;
    const Index units = architecture_.units, stride = tile.stride();
    tile.each_piece(first, count, [&](Index begin, Index rows) {
        tile.load({begin, rows}, false);
        tile.forward(parameters, true);
        tile.each_output(parameters, false, [&](Index output) {
            for (Index i = 0; i < rows; ++i) {
                double* row =
                    to + ((begin - first + i) * architecture_.outputs + output) * factor_stride_;
                const double root = std::sqrt(scale * examples_.weight(begin + i));
                for (const Layer<T>& layer : architecture_.layers) {
                    const Index unit = layer.output_unit();
                    const T *values = tile.values(0) + i, *deltas = tile.deltas(0) + i;
                    for (Index k = layer.unit; k < unit; ++k) row[k] = values[k * stride];
                    for (Index j = unit; j < unit + layer.outputs; ++j)
                        row[units + j] = root * deltas[j * stride];
                }
            }
        });
    });
}

// Left to right, since each run of columns may spill into the next.
template <class T>
void GaussNewton<T>::expand(const double* factors, Index rows, Index first_column,
                            double* panel) const {
    for (const Layer<T>& layer : architecture_.layers) {
        const Index end =
            std::min(first_column + width_, layer.offset + (layer.inputs + 1) * layer.outputs);
        for (Index column = std::max(first_column, layer.offset), run; column < end;
             column += run) {
            const Index k = (column - layer.offset) / layer.outputs,
                        j = (column - layer.offset) % layer.outputs;
            const double* input = factors + layer.unit + k;
            const double* delta = factors + architecture_.units + layer.output_unit() + j;
            // With one output, it is the inputs that run along the columns.
            const bool single = layer.outputs == 1;
            run = single ? end - column : std::min(end - column, layer.outputs - j);
            kernels<double>().scale_rows(single ? delta : input, single ? input : delta,
                                         factor_stride_, rows, run, panel + column - first_column,
                                         kPanelStride);
        }
    }
}

template <class T>
void GaussNewton<T>::accumulate(Block block, Index depth, Store store, SquareMatrix& result,
                                int slot) {
    constexpr Index kPanel = kPanelRows * kPanelStride;
    Buffer<double>& panels = workspaces_[static_cast<std::size_t>(slot)].panels;
    if (panels.size() == 0) panels = Buffer<double>(2 * kPanel);
    const bool diagonal = block.top == block.left;
    double* const down = panels.data();
    double* const across = diagonal ? down : down + kPanel;
    const Index rows = std::min(width_, result.size() - block.top);
    const Index columns = std::min(width_, result.size() - block.left);
    // On the diagonal, strips leave out most of the lower triangle.
    const Index strip = diagonal ? 6 : width_;
    for (Index first = 0; first < depth; first += kPanelRows, store = Store::add) {
        const Index count = std::min(kPanelRows, depth - first);
        const double* factors = factors_.data() + first * factor_stride_;
        expand(factors, count, block.top, down);
        if (!diagonal) expand(factors, count, block.left, across);
        for (Index row = 0; row < rows; row += strip) {
            const Index skip = row / 8 * 8;
            kernels<double>().product({down + row, 1, kPanelStride, across + skip, kPanelStride,
                                       result[block.top + row] + block.left + skip, result.stride(),
                                       std::min(strip, rows - row), columns - skip, count, store});
        }
        team_.pace(slot, static_cast<double>(2 * rows * columns * count));
    }
}

template <class T>
void GaussNewton<T>::operator()(const T* parameters, double scale, SquareMatrix& result) {
    const Index rows = examples_.inputs.rows, outputs = architecture_.outputs;
    const auto size = static_cast<double>(architecture_.parameters);
    for (Index first = 0; first < rows; first += chunk_rows_) {
        const Index count = std::min(chunk_rows_, rows - first);
        const auto depth = static_cast<double>(count * outputs);
        team_.run(ceil_div(count, kTaskRows), 4 * architecture_.row_work * depth,
                  [&](Index task, int slot) {
                      const Index at = task * kTaskRows;
                      store_factors(parameters, scale, first + at, std::min(kTaskRows, count - at),
                                    factors_.data() + at * outputs * factor_stride_, slot);
                  });
        team_.run(static_cast<Index>(blocks_.size()), size * size * depth,
                  [&](Index block, int slot) {
                      accumulate(blocks_[static_cast<std::size_t>(block)], count * outputs,
                                 first == 0 ? Store::assign : Store::add, result, slot);
                  });
    }
}

template class GaussNewton<float>;
template class GaussNewton<double>;

}  // namespace mlpcore
