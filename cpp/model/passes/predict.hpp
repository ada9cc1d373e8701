// What a network says about rows. Results are row-major. Each throws BadData for input that is not
// finite.
#pragma once

#include "base/team.hpp"
#include "data/rows.hpp"
#include "model/network.hpp"

namespace mlpcore {

// Writes the outputs of the last `count` layers to outputs[0], ..., outputs[count - 1].
template <class T>
void predict(const Network<T>& network, const Rows& inputs, T* const* outputs, Index count,
             bool bfloat16, Team& team);

// Writes rows × outputs × inputs derivatives.
template <class T>
void input_jacobian(const Network<T>& network, const Rows& inputs, T* jacobian, Team& team);

// Writes the rows as a network would see them.
template <class T>
void copy_rows(const Rows& rows, T* to, Team& team);

}  // namespace mlpcore
