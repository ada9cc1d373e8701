#include "model/passes/predict.hpp"

#include "model/single_row.hpp"
#include "model/sweep.hpp"

namespace mlpcore {
namespace {

// Calls visit(tile, first) with each piece of the rows loaded.
template <class T, class Visit>
void each_tile(const Layout<T>& layout, const Rows& inputs, Purpose purpose, const Context& context,
               double row_work, Team& team, Visit visit) {
    const auto process = [&](Sweep<T>& tile, Index begin, Index rows) {
        tile.each_piece(begin, rows, [&](Index first, Index count) {
            tile.load({first, count}, true);
            visit(tile, first);
        });
    };
    const double work = row_work * static_cast<double>(inputs.rows);
    const int threads = team.threads_for(work);
    const Index parts = std::max<Index>(inputs.rows / costs::kLeastPredictedRows, 1);
    const bool shared = costs::repays_sharing(layout, inputs.rows, parts, team);
    if (threads == 1 || shared) {
        Sweep<T> tile(layout, inputs, inputs.rows, purpose, context, team);
        tile.assign(0, shared);
        return process(tile, 0, inputs.rows);
    }
    const Index task_rows = costs::predicted_rows(inputs.rows, threads);
    std::vector<std::unique_ptr<Sweep<T>>> tiles(static_cast<std::size_t>(threads));
    team.run(ceil_div(inputs.rows, task_rows), work, [&](Index task, int slot) {
        auto& tile = tiles[static_cast<std::size_t>(slot)];
        if (!tile) {
            tile = std::make_unique<Sweep<T>>(layout, inputs, task_rows, purpose, context, team);
            tile->assign(slot, false);
        }
        process(*tile, task * task_rows, std::min(task_rows, inputs.rows - task * task_rows));
    });
}

// On the stack, since allocating would take as long as a small network. False if it does not fit.
template <class T>
bool predict_row(const Network<T>& network, const Rows& inputs, const Context& context,
                 T* outputs) {
    constexpr Index kRoom = 4096;
    const Layout<T>& layout = *network.layout;
    if (!SingleRow<T>::suits(layout, inputs, context) || SingleRow<T>::size(layout) > kRoom) {
        return false;
    }
    alignas(kCacheLine) T memory[kRoom];
    SingleRow<T> row(layout, inputs, memory);
    row.load({0, 1}, true);
    row.forward({network.parameters.data()});
    for (Index j = 0; j < layout.outputs; ++j) {
        outputs[j] = row.outputs()[j * row.unit_stride()];
    }
    return true;
}

}  // namespace

template <class T>
void predict(const Network<T>& network, const Rows& inputs, T* const* outputs, Index count,
             bool bfloat16, Team& team) {
    const Layout<T>& layout = *network.layout;
    Buffer<float> packed;
    Context context;
    if (bfloat16) context.packed = layout.pack(network.parameters.data(), false, packed, team);
    if (inputs.rows == 1 && count == 1 && predict_row(network, inputs, context, outputs[0])) return;
    const Layer<T>* layers = &layout.layers.back() + 1 - count;
    each_tile(layout, inputs, Purpose::kValues, context, layout.row_work, team,
              [&](Sweep<T>& tile, Index first) {
                  tile.forward({network.parameters.data()});
                  for (Index r = 0; r < count; ++r) {
                      const Index width = layers[r].outputs;
                      tile.write(tile.values(layers[r].output_unit), width,
                                 matrix(outputs[r], width).from_row(first));
                  }
              });
}

template <class T>
void input_jacobian(const Network<T>& network, const Rows& inputs, T* jacobian, Team& team) {
    const Layout<T>& layout = *network.layout;
    const Index width = layout.inputs, row_size = layout.outputs * width;
    const double row_work = layout.row_work * static_cast<double>(1 + layout.outputs);
    each_tile(layout, inputs, Purpose::kJacobian, {}, row_work, team,
              [&](Sweep<T>& tile, Index first) {
                  tile.forward({network.parameters.data(), true});
                  tile.each_output(
                      {network.parameters.data(), nullptr, Store::assign, true}, [&](Index output) {
                          tile.write(tile.deltas(0), width,
                                     matrix(jacobian + output * width, row_size).from_row(first));
                      });
              });
}

template <class T>
void copy_rows(const Rows& rows, T* to, Team& team) {
    const Index width = rows.width();
    const Layout<T> holder(width, {{"dense", {0}, {1}, "identity"}}, 1);
    each_tile(holder, rows, Purpose::kJacobian, {}, 40 * static_cast<double>(width), team,
              [&](Sweep<T>& tile, Index first) {
                  tile.write(tile.values(0), width, matrix(to, width).from_row(first));
              });
}

template void predict(const Network<float>&, const Rows&, float* const*, Index, bool, Team&);
template void predict(const Network<double>&, const Rows&, double* const*, Index, bool, Team&);
template void input_jacobian(const Network<float>&, const Rows&, float*, Team&);
template void input_jacobian(const Network<double>&, const Rows&, double*, Team&);
template void copy_rows(const Rows&, float*, Team&);
template void copy_rows(const Rows&, double*, Team&);

}  // namespace mlpcore
