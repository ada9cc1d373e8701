#include "model/gauss_newton.hpp"

#include <cmath>

namespace mlpcore {
namespace {

// J is kept in panels of columns. 256 rows of two panels, which make one block of the result, take
// under half of a 512 KB L2 cache.
constexpr Index kPanel = 48;
constexpr Index kPanelStride = padded_stride<double>(kPanel);
constexpr Index kTaskRows = 32;

}  // namespace

template <class T>
GaussNewton<T>::GaussNewton(const Architecture<T>& architecture, const Examples& examples, Team& team)
    : architecture_(architecture),
      examples_(examples),
      team_(team),
      panels_(ceil_div(architecture.parameters, kPanel)),
      chunk_rows_(std::min(examples.inputs.rows, ceil_div(1024, architecture.outputs))),
      chunk_(panels_ * chunk_rows_ * architecture.outputs * kPanelStride),
      workspaces_(kMaxThreads) {
    if (architecture.waves.present) {
        throw std::invalid_argument("direction 'lm' cannot train a network with waves");
    }
}

template <class T>
double* GaussNewton<T>::panel(Index index) {
    return chunk_.data() + index * chunk_rows_ * architecture_.outputs * kPanelStride;
}

// A row of J is, layer by layer, the outer product of the layer's input and its δ.
template <class T>
void GaussNewton<T>::fill(const T* parameters, double scale, Index first, Index count,
                          Index chunk_row, int slot) {
    Workspace& workspace = workspaces_[static_cast<std::size_t>(slot)];
    if (!workspace.tile) {
        workspace.tile = std::make_unique<Tile<T>>(architecture_, examples_.inputs, kTaskRows,
                                                   Tile<T>::kJacobian, team_, slot);
        workspace.row = Buffer<double>(panels_ * kPanel);
        workspace.delta = Buffer<double>(architecture_.widest);
    }
    Tile<T>& tile = *workspace.tile;
    double* const row = workspace.row.data();
    double* const delta = workspace.delta.data();
    const auto write_row = [&](Index lane, double root, Index place) {
        for (const Layer<T>& layer : architecture_.layers) {
            const Index width = layer.outputs;
            for (Index j = 0; j < width; ++j) delta[j] = root * tile.deltas(layer.output_unit() + j)[lane];
            for (Index k = 0; k <= layer.inputs; ++k) {
                const double input = tile.values(layer.unit + k)[lane];
                double* to = row + layer.offset + k * width;
                for (Index j = 0; j < width; ++j) to[j] = input * delta[j];
            }
        }
        for (Index p = 0; p < panels_; ++p) std::copy_n(row + p * kPanel, kPanel, panel(p) + place * kPanelStride);
    };
    tile.each_piece(first, count, [&](Index begin, Index rows) {
        tile.load({begin, rows}, false);
        tile.forward(parameters, true);
        tile.each_output(parameters, false, [&](Index output) {
            for (Index i = 0; i < rows; ++i) {
                const Index place = (chunk_row + begin - first + i) * architecture_.outputs + output;
                write_row(i, std::sqrt(scale * examples_.weight(begin + i)), place);
            }
        });
    });
}

template <class T>
void GaussNewton<T>::accumulate(Index block, Index depth, Store store, SquareMatrix& result) {
    Index down = 0;
    while (block >= panels_ - down) block -= panels_ - down++;
    const Index across = down + block, size = architecture_.parameters;
    const Index rows = std::min(kPanel, size - down * kPanel);
    const Index columns = std::min(kPanel, size - across * kPanel);
    // On the diagonal, strips leave out most of the lower triangle.
    const Index strip = down == across ? 12 : kPanel;
    for (Index row = 0; row < rows; row += strip) {
        const Index skip = row / 8 * 8;
        kernels<double>().product({panel(down) + row, 1, kPanelStride, panel(across) + skip, kPanelStride,
                                   result[down * kPanel + row] + across * kPanel + skip, result.stride(),
                                   std::min(strip, rows - row), columns - skip, depth, store});
    }
}

template <class T>
void GaussNewton<T>::operator()(const T* parameters, double scale, SquareMatrix& result) {
    const Index rows = examples_.inputs.rows, blocks = panels_ * (panels_ + 1) / 2;
    for (Index first = 0; first < rows; first += chunk_rows_) {
        const Index count = std::min(chunk_rows_, rows - first), depth = count * architecture_.outputs;
        const double fill_work = 30 * static_cast<double>(depth * architecture_.parameters);
        team_.run(ceil_div(count, kTaskRows), fill_work, [&](Index task, int slot) {
            const Index at = task * kTaskRows;
            fill(parameters, scale, first + at, std::min(kTaskRows, count - at), at, slot);
        });
        const double block_work = 2 * static_cast<double>(kPanel * kPanel * depth);
        team_.run(blocks, block_work * static_cast<double>(blocks), [&](Index block, int slot) {
            accumulate(block, depth, first == 0 ? Store::assign : Store::add, result);
            team_.pace(slot, block_work);
        });
    }
}

template class GaussNewton<float>;
template class GaussNewton<double>;

}  // namespace mlpcore
