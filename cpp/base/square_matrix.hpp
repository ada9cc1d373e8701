#pragma once

#include "base/buffer.hpp"

namespace mlpcore {

// A row-major matrix whose rows have room for whole vectors past any column.
class SquareMatrix {
public:
    explicit SquareMatrix(Index size)
        : size_(size), stride_(padded_stride<double>(size + 8)), values_(size * stride_) {}

    Index size() const { return size_; }
    Index stride() const { return stride_; }
    double* operator[](Index row) { return values_.data() + row * stride_; }
    const double* operator[](Index row) const { return values_.data() + row * stride_; }

private:
    Index size_, stride_;
    Buffer<double> values_;
};

}  // namespace mlpcore
