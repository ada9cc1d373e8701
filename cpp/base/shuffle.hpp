#pragma once

#include <cmath>
#include <cstdint>

#include "base/index.hpp"
#include "base/random.hpp"

namespace mlpcore {

// A random order of rows that is computed, not stored: it takes no memory, and any thread can ask
// for any position. A Feistel network permutes a grid just larger than the row count, and a result
// outside the rows is permuted again.
class Shuffle {
public:
    // With `by_blocks`, runs of neighbouring rows move together and consecutive positions take
    // turns among many runs. A batch then mixes distant rows, yet each page is read from disk once.
    Shuffle(Index rows, bool by_blocks, Generator generator) : rows_(rows), by_blocks_(by_blocks) {
        cells_ = by_blocks ? ceil_div(rows, kWindow) * kOpenBlocks : rows;
        const auto width = static_cast<Index>(std::ceil(std::sqrt(static_cast<double>(cells_))));
        width_ = static_cast<std::uint64_t>(width);
        height_ = static_cast<std::uint64_t>(ceil_div(cells_, width));
        for (auto& key : keys_) key = generator.next();
    }

    // Lists the rows at `count` positions from `first` on.
    void list(Index first, Index count, Index* rows) const {
        if (by_blocks_) {
            for (Index i = 0; i < count; ++i) rows[i] = row_by_blocks(first + i);
            return;
        }
        // Walking the grid saves a division for each row.
        Cell cell = cell_at(first);
        for (Index i = 0; i < count; ++i) {
            rows[i] = permute(cell);
            if (++cell.x == width_) cell = {0, cell.y + 1};
        }
    }

private:
    static constexpr Index kBlockRows = 64;
    static constexpr Index kOpenBlocks = 512;
    static constexpr Index kWindow = kBlockRows * kOpenBlocks;

    struct Cell {
        std::uint64_t x, y;
    };

    Cell cell_at(Index position) const {
        const auto place = static_cast<std::uint64_t>(position);
        return {place % width_, place / width_};
    }

    Index row_by_blocks(Index position) const {
        do {
            const Index block = position / kWindow * kOpenBlocks + position % kOpenBlocks;
            position = permute(cell_at(block)) * kBlockRows + position % kWindow / kOpenBlocks;
        } while (position >= rows_);
        return position;
    }

    // `value` plus a hash of `other`, modulo `size`.
    static std::uint64_t stir(std::uint64_t value, std::uint64_t other, std::uint64_t key,
                              std::uint64_t size) {
        std::uint64_t hash = (other + key) * 0x9e3779b97f4a7c15;
        hash = (hash ^ (hash >> 32)) * 0xbf58476d1ce4e5b9;
        value += (hash >> 32) * size >> 32;
        return value >= size ? value - size : value;
    }

    Index permute(Cell cell) const {
        auto [x, y] = cell;
        for (;;) {
            y = stir(y, x, keys_[0], height_);
            x = stir(x, y, keys_[1], width_);
            y = stir(y, x, keys_[2], height_);
            if (const auto place = static_cast<Index>(y * width_ + x); place < cells_) return place;
        }
    }

    Index rows_;
    bool by_blocks_;
    Index cells_;
    std::uint64_t width_, height_, keys_[3];
};

}  // namespace mlpcore
