#pragma once

#include "data/rows.hpp"

namespace mlpcore {

// Rows of inputs with their targets.
struct Examples {
    Rows inputs, targets;
    const double* row_weights = nullptr;  // null: all 1
    double weight_scale = 1;              // multiplies them, bringing their mean to 1

    double weight(Index row) const {
        return row_weights != nullptr ? row_weights[row] * weight_scale : 1;
    }
};

}  // namespace mlpcore
