#pragma once

#include <memory>
#include <vector>

#include "base/square_matrix.hpp"
#include "model/examples.hpp"
#include "model/tile.hpp"

namespace mlpcore {

// JᵀJ, where J holds the derivative of every output of every row by every parameter. It is always
// found in double. Threads share one result, and own blocks of it.
//
// A row of J is, layer by layer, the outer product of the layer's input and its δ. Only those
// factors are stored, for a chunk of rows. Each thread multiplies out the few columns of J that its
// block needs, in its own cache, which is faster than reading them from another core's.
template <class T>
class GaussNewton {
public:
    GaussNewton(const Architecture<T>& architecture, const Examples& examples, Team& team);

    // Stores the upper triangle of `scale` times the weighted sum.
    void operator()(const T* parameters, double scale, SquareMatrix& result);

private:
    struct Workspace {
        std::unique_ptr<Tile<T>> tile;
        Buffer<double> panels;
    };

    struct Block {
        Index top, left;
    };

    void store_factors(const T* parameters, double scale, Index first, Index count, double* to,
                       int slot);
    void expand(const double* factors, Index rows, Index first_column, double* panel) const;
    void accumulate(Block block, Index depth, Store store, SquareMatrix& result, int slot);

    const Architecture<T>& architecture_;
    const Examples& examples_;
    Team& team_;
    const Index factor_stride_, chunk_rows_;
    Index width_;             // of a block
    Buffer<double> factors_;  // for each row and output: every unit's value, then every unit's δ
    std::vector<Block> blocks_;
    std::vector<Workspace> workspaces_;
};

}  // namespace mlpcore
