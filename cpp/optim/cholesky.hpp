#pragma once

#include <vector>

#include "base/square_matrix.hpp"
#include "base/team.hpp"

namespace mlpcore {

// UᵀU = A + diag(shift), by rows of blocks. Eigen factors each block on the diagonal; the rest is
// matrix products, which the team shares out and can interrupt.
class Cholesky {
public:
    Cholesky(Index size, Team& team);

    // Reads A's upper triangle. False if the matrix is not positive definite.
    bool factor(const SquareMatrix& matrix, const double* shift);

    // x ← U⁻ᵀx and x ← U⁻¹x. One after the other, they solve the system.
    void solve_lower(double* x) const;
    void solve_upper(double* x) const;

    // Stores the diagonal of (UᵀU)⁻¹.
    void inverse_diagonal(double* diagonal);

private:
    bool factor_diagonal_block(Index top, const double* block);
    void subtract_earlier_rows(Index top, Index from, const double* earlier, Index stride,
                               Index columns, double* block) const;
    void divide_by_diagonal_block(Index top, const double* block, Index columns, double* to,
                                  Index stride) const;
    Index height(Index top) const { return std::min(block_, size_ - top); }

    const Index size_, block_;
    Team& team_;
    SquareMatrix upper_;
    Buffer<double> inverses_;  // of the diagonal blocks of Uᵀ
    std::vector<Buffer<double>> scratch_;
};

}  // namespace mlpcore
