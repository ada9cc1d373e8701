// Columns that an encoding computes from the table's own, and then reads like any other.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "base/index.hpp"

namespace mlpcore {

// How many of the ascending values are at most x. Cells come in no order, so it does not branch.
// Written with ?:, GCC 12 does branch, and a look-up takes three times as long.
inline Index count_up_to(const std::vector<double>& values, double x) {
    const double* first = values.data();
    for (auto size = values.size(); size > 1; size -= size / 2) {
        first += size / 2 * (first[size / 2 - 1] <= x);
    }
    return first - values.data() + (*first <= x);
}

// Straight lines between at least two knots, and level beyond them.
struct Curve {
    Index column;
    std::vector<double> knots, heights;

    double operator()(double x) const {
        if (!std::isfinite(x)) return x;  // to be filled in, or reported
        x = std::clamp(x, knots.front(), knots.back());
        const auto i = std::min(static_cast<std::size_t>(count_up_to(knots, x)), knots.size() - 1);
        const double along = (x - knots[i - 1]) / (knots[i] - knots[i - 1]);
        return heights[i - 1] + along * (heights[i] - heights[i - 1]);
    }
};

// Turns a cell into a code: 0 if it is missing, and otherwise from 1 up.
struct Key {
    static constexpr std::int64_t kCodes = std::int64_t{1} << 31;

    Index column;
    double period;              // unless 0, the cell is taken modulo this
    std::vector<double> edges;  // of bins; with none, the cell is a category's place, or −1

    std::int64_t operator()(double x) const {
        if (x != x) return 0;
        if (edges.empty()) return static_cast<std::int64_t>(std::clamp(x, -1.0, kCodes - 3.0)) + 2;
        if (period != 0) {
            x = std::fmod(x, period);
            if (x < 0) x += period;
        }
        return count_up_to(edges, x) + 1;
    }
};

// A row of values for each known code, and a last one for all others. Two keys make the code
// first × kCodes + second.
class Lookup {
public:
    Lookup(std::vector<Key> keys, const std::int64_t* codes, Index count, std::vector<float> values)
        : keys_(std::move(keys)),
          values_(std::move(values)),
          width_(static_cast<Index>(values_.size()) / (count + 1)) {
        while ((Index{1} << bits_) < 2 * count) ++bits_;
        slots_.assign(std::size_t{1} << bits_, {kEmpty, count});
        for (Index row = 0; row < count; ++row) slots_[place(codes[row])] = {codes[row], row};
    }

    const std::vector<Key>& keys() const { return keys_; }
    Index width() const { return width_; }
    const float* find(std::int64_t code) const {
        return values_.data() + slots_[place(code)].row * width_;
    }

private:
    static constexpr std::int64_t kEmpty = -1;
    struct Slot {
        std::int64_t code;
        Index row;
    };

    // Open addressing, at most half full.
    std::size_t place(std::int64_t code) const {
        const std::uint64_t hash = static_cast<std::uint64_t>(code) * 0x9E3779B97F4A7C15;
        auto at = static_cast<std::size_t>(hash >> (64 - bits_));
        while (slots_[at].code != code && slots_[at].code != kEmpty) {
            at = (at + 1) & (slots_.size() - 1);
        }
        return at;
    }

    std::vector<Key> keys_;
    std::vector<float> values_;
    Index width_;
    int bits_ = 1;
    std::vector<Slot> slots_;
};

}  // namespace mlpcore
