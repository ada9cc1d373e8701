#include "optim/cholesky.hpp"

#include <Eigen/Cholesky>

#include "kernels/dispatch.hpp"

namespace mlpcore {
namespace {

// Columns in a task, and the most rows in a block.
constexpr Index kWidth = 48;

using Small =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor, kWidth, kWidth>;
using Part = Eigen::Map<Small, 0, Eigen::OuterStride<>>;
using ConstPart = Eigen::Map<const Small, 0, Eigen::OuterStride<>>;

}  // namespace

// Small blocks keep the serial part short; large ones reread less of a matrix that is out of cache.
Cholesky::Cholesky(Index size, Team& team)
    : size_(size),
      block_(size < 1024 ? kWidth / 2 : kWidth),
      team_(team),
      upper_(size),
      inverses_(size * block_),
      scratch_(kMaxThreads) {}

// block ← −U[from:top, top:]ᵀ · earlier, for this row of blocks.
void Cholesky::subtract_earlier_rows(Index top, Index from, const double* earlier, Index stride,
                                     Index columns, double* block) const {
    const Index count = height(top) * kWidth;
    std::fill_n(block, count, 0.0);
    if (from == top) return;
    kernels<double>().product({matrix(upper_[from] + top, upper_.stride()).transposed(),
                               matrix(earlier, stride),
                               matrix(block, kWidth),
                               {height(top), columns, top - from},
                               Store::assign});
    kernels<double>().combine(block, -1, block, 0, block, count);
}

void Cholesky::divide_by_diagonal_block(Index top, const double* block, Index columns, double* to,
                                        Index stride) const {
    kernels<double>().product({matrix(inverses_.data() + top * block_, block_),
                               matrix(block, kWidth),
                               matrix(to, stride),
                               {height(top), columns, height(top)},
                               Store::assign});
}

bool Cholesky::factor_diagonal_block(Index top, const double* block) {
    const Index n = height(top);
    const Eigen::LLT<Small, Eigen::Upper> llt(ConstPart(block, n, n, Eigen::OuterStride<>(kWidth)));
    if (llt.info() != Eigen::Success) return false;
    Part(upper_[top] + top, n, n, Eigen::OuterStride<>(upper_.stride())) = llt.matrixU();
    Part inverse(inverses_.data() + top * block_, n, n, Eigen::OuterStride<>(block_));
    inverse.setIdentity();
    llt.matrixL().solveInPlace(inverse);
    return inverse.allFinite();
}

bool Cholesky::factor(const SquareMatrix& matrix, const double* shift) {
    for (Index top = 0; top < size_; top += block_) {
        const Index rows = height(top), rest = top + rows;
        const auto remainder = [&](Index left, Index columns, double* block) {
            subtract_earlier_rows(top, 0, upper_[0] + left, upper_.stride(), columns, block);
            for (Index i = 0; i < rows; ++i) {
                double* row = block + i * kWidth;
                kernels<double>().combine(row, 1, row, 1, matrix[top + i] + left, columns);
            }
        };
        alignas(kCacheLine) double diagonal[kWidth * kWidth];
        remainder(top, rows, diagonal);
        for (Index i = 0; i < rows; ++i) diagonal[i * kWidth + i] += shift[top + i];
        if (!factor_diagonal_block(top, diagonal)) return false;

        const Index tasks = ceil_div(size_ - rest, kWidth);
        const double task_work = 2 * static_cast<double>(rows * kWidth * rest);
        team_.run(tasks, task_work * static_cast<double>(tasks), [&](Index task, int slot) {
            alignas(kCacheLine) double block[kWidth * kWidth];
            const Index left = rest + task * kWidth, columns = std::min(kWidth, size_ - left);
            remainder(left, columns, block);
            divide_by_diagonal_block(top, block, columns, upper_[top] + left, upper_.stride());
            team_.pace(slot, task_work);
        });
    }
    return true;
}

void Cholesky::solve_lower(double* x) const {
    const Kernels<double>& k = kernels<double>();
    for (Index i = 0; i < size_; ++i) {
        x[i] /= upper_[i][i];
        k.combine(x + i + 1, 1, x + i + 1, -x[i], upper_[i] + i + 1, size_ - i - 1);
    }
}

void Cholesky::solve_upper(double* x) const {
    const Kernels<double>& k = kernels<double>();
    for (Index i = size_ - 1; i >= 0; --i) {
        x[i] = (x[i] - k.dot(upper_[i] + i + 1, x + i + 1, size_ - i - 1)) / upper_[i][i];
    }
}

// With Z = U⁻ᵀ, entry j is the squared length of Z's column j. Each task finds a panel of Z.
void Cholesky::inverse_diagonal(double* diagonal) {
    const double size = static_cast<double>(size_);
    team_.run(ceil_div(size_, kWidth), size * size * size / 3, [&](Index task, int slot) {
        const Index left = task * kWidth, columns = std::min(kWidth, size_ - left);
        double* panel = scratch_[static_cast<std::size_t>(slot)].reserve(size_ * kWidth);
        alignas(kCacheLine) double block[kWidth * kWidth];
        for (Index top = left; top < size_; top += block_) {
            subtract_earlier_rows(top, left, panel, kWidth, columns, block);
            for (Index i = top; i < std::min(top + height(top), left + columns); ++i) {
                block[(i - top) * kWidth + i - left] += 1;
            }
            divide_by_diagonal_block(top, block, columns, panel + (top - left) * kWidth, kWidth);
            team_.pace(slot, 2 * static_cast<double>(block_ * kWidth * (top - left)));
        }
        std::fill_n(diagonal + left, columns, 0.0);
        for (const double* row = panel; row < panel + (size_ - left) * kWidth; row += kWidth) {
            for (Index j = 0; j < columns; ++j) diagonal[left + j] += row[j] * row[j];
        }
    });
}

}  // namespace mlpcore
