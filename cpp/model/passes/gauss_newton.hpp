#pragma once

#include <memory>
#include <tuple>
#include <vector>

#include "base/square_matrix.hpp"
#include "data/examples.hpp"
#include "model/sweep.hpp"

namespace mlpcore {

// JᵀJ, where J holds the derivative of every output of every row by every parameter. Threads share
// one result, and own parts of it.
//
// An output's derivative by the weight from input k to unit j is yₖ δⱼ. So for two weights,
//
//     (JᵀJ)[kj, k′j′] = Σ over rows of (yₖ yₖ′) · (Σ over outputs of δⱼ δⱼ′)
//
// which is a product of pairs of inputs with pairs of δ. Unlike a product of J with itself, it does
// not grow with the outputs, and within one layer it needs only the pairs in order: half the work.
template <class T>
class GaussNewton {
public:
    GaussNewton(const Layout<T>& layout, const Examples& examples, Team& team);

    // About the most bytes that it needs, beside its result.
    static Index memory(const Layout<T>& layout);

    // Stores the upper triangle of `scale` times the weighted sum. Within a chunk of rows it adds
    // up in S, which is T or double.
    template <class S>
    void sum(const T* parameters, double scale, SquareMatrix& result);

    // How many targets that left out as NaN.
    Index gaps() const { return gaps_; }

private:
    // Some of the pairs of one layer's inputs, or its δ, with another's.
    struct Pairs {
        Index first_at, first_count, second_at, second_count;  // among the factors
        Index terms;
        Index begin = 0, count = 0;

        bool ordered() const { return first_at == second_at; }
        Index total() const {
            return ordered() ? first_count * (first_count + 1) / 2 : first_count * second_count;
        }

        // Calls visit(place, first, second) for each.
        template <class Visit>
        void each(Visit visit) const;
    };

    struct Task {
        const Layer<T>*first, *second;
        Pairs inputs, deltas;
    };

    using Buffers = std::tuple<Buffer<float>, Buffer<double>>;  // for each S that is used

    struct Workspace {
        std::unique_ptr<Sweep<T>> tile;
        Buffers memory;
    };

    template <class S>
    void store_factors(const T* parameters, double scale, Index first, Index count, Index place,
                       int slot);
    template <class S>
    S* factor(Index slice, Index index);
    template <class S>
    void expand(const Pairs& pairs, Index slice, Index rows, S* panel);
    template <class S>
    void accumulate(const Task& task, Index rows, Store store, SquareMatrix& result, int slot);

    const Layout<T>& layout_;
    const Examples& examples_;
    Team& team_;
    const Index factor_count_, chunk_rows_;
    // For each slice of a chunk of rows: every unit's values, then every unit's δ for each output.
    Buffers factors_;
    std::atomic<Index> gaps_{0};
    std::vector<Task> tasks_;
    std::vector<Workspace> workspaces_;
};

}  // namespace mlpcore
