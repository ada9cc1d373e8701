#pragma once

#include <memory>
#include <vector>

#include "base/square_matrix.hpp"
#include "model/examples.hpp"
#include "model/tile.hpp"

namespace mlpcore {

// JᵀJ, where J holds the derivative of every output of every row by every parameter. It is built a
// chunk of J at a time, always in double. Threads share one result and own blocks of it.
template <class T>
class GaussNewton {
public:
    GaussNewton(const Architecture<T>& architecture, const Examples& examples, Team& team);

    // Stores the upper triangle of `scale` times the weighted sum.
    void operator()(const T* parameters, double scale, SquareMatrix& result);

private:
    struct Workspace {
        std::unique_ptr<Tile<T>> tile;
        Buffer<double> row, delta;
    };

    void fill(const T* parameters, double scale, Index first, Index count, Index chunk_row, int slot);
    void accumulate(Index block, Index depth, Store store, SquareMatrix& result);
    double* panel(Index index);

    const Architecture<T>& architecture_;
    const Examples& examples_;
    Team& team_;
    Index panels_, chunk_rows_;
    Buffer<double> chunk_;
    std::vector<Workspace> workspaces_;
};

}  // namespace mlpcore
