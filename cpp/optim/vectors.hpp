#pragma once

#include <vector>

#include "base/block.hpp"
#include "base/team.hpp"
#include "kernels/dispatch.hpp"

namespace mlpcore {

// A piece of one block, small enough for several vectors of it to share the L1 cache.
struct Segment {
    Index offset, size;
    std::size_t block;
    bool penalised;
};

// One pass can add up two quantities.
struct Sums {
    Sums(double one = 0, double other = 0) : first(one), second(other) {}

    void operator+=(Sums more) {
        first += more.first;
        second += more.second;
    }

    double first, second;
};

// Arithmetic on parameter vectors. Long ones are shared among threads, in pieces that depend on the
// length alone.
template <class T>
class Vectors {
public:
    static constexpr Index kSegment = 1024;

    Vectors(const std::vector<Block>& blocks, Team& team) : team_(team) {
        for (std::size_t i = 0; i < blocks.size(); ++i) {
            const Block& block = blocks[i];
            for (Index at = 0; at < block.size; at += kSegment) {
                segments_.push_back(
                    {block.offset + at, std::min(kSegment, block.size - at), i, block.penalised});
            }
            size_ = block.offset + block.size;
        }
        partial_sums_.resize(
            static_cast<std::size_t>(ceil_div(static_cast<Index>(segments_.size()), kGroup)));
    }

    Index size() const { return size_; }

    // Adds up term(segment) over all segments. `cost` is the work for one element.
    template <class Term>
    Sums sum(double cost, const Term& term) {
        const auto sum_group = [&](Index group) {
            const auto first = static_cast<std::size_t>(group * kGroup);
            Sums total;
            for (auto i = first; i < std::min(first + kGroup, segments_.size()); ++i) {
                total += term(segments_[i]);
            }
            return total;
        };
        if (partial_sums_.size() == 1) return sum_group(0);
        team_.run(static_cast<Index>(partial_sums_.size()), cost * static_cast<double>(size_),
                  [&](Index group, int slot) {
                      partial_sums_[static_cast<std::size_t>(group)] = sum_group(group);
                      team_.pace(slot, cost * kGroup * kSegment);
                  });
        Sums total;
        for (const Sums part : partial_sums_) total += part;
        return total;
    }

    template <class Visit>
    void each(double cost, const Visit& visit) {
        sum(cost, [&](const Segment& segment) {
            visit(segment);
            return Sums();
        });
    }

    double dot(const T* x, const T* y) {
        if (size_ <= kSegment) return kernels_.dot(x, y, size_);
        return sum(kPass,
                   [&](const Segment& s) {
                       return kernels_.dot(x + s.offset, y + s.offset, s.size);
                   })
            .first;
    }

    // out = a x + b y
    void combine(T* out, double a, const T* x, double b, const T* y) {
        const auto piece = [&](Index at, Index count) {
            kernels_.combine(out + at, static_cast<T>(a), x + at, static_cast<T>(b), y + at, count);
        };
        if (size_ <= kSegment) return piece(0, size_);
        each(kPass, [&](const Segment& s) { piece(s.offset, s.size); });
    }

    void scale(T* out, double a, const T* x) { combine(out, a, x, 0, x); }

    // The work of one pass through memory, for one element.
    static constexpr double kPass = 6;

private:
    static constexpr Index kGroup = 16;

    const Kernels<T>& kernels_ = kernels<T>();
    Team& team_;
    Index size_ = 0;
    std::vector<Segment> segments_;
    std::vector<Sums> partial_sums_;
};

}  // namespace mlpcore
