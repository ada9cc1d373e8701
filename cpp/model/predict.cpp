#include "model/predict.hpp"

#include "model/single_row.hpp"
#include "model/tile.hpp"

namespace mlpcore {
namespace {

// Calls visit(tile, first, count) with each piece of the rows loaded.
template <class T, class Visit>
void each_tile(const Architecture<T>& architecture, const Rows& inputs,
               typename Tile<T>::Purpose purpose, double row_work, Team& team, Visit visit) {
    const auto process = [&](Tile<T>& tile, Index begin, Index rows) {
        tile.each_piece(begin, rows, [&](Index first, Index count) {
            tile.load({first, count}, true);
            visit(tile, first, count);
        });
    };
    const double work = row_work * static_cast<double>(inputs.rows);
    const int threads = team.threads_for(work);
    // A thread with fewer than 32 rows would spend its time reading the weights.
    const Index parts = std::max<Index>(inputs.rows / 32, 1);
    const bool shared = Tile<T>::repays_sharing(architecture, inputs.rows, parts, team);
    if (threads == 1 || shared) {
        Tile<T> tile(architecture, inputs, inputs.rows, purpose, team, 0);
        tile.set_shared(shared);
        return process(tile, 0, inputs.rows);
    }
    // Many tasks for each thread even out their loads, but a task should fill a tile if it can.
    const Index each = std::min<Index>(ceil_div(inputs.rows, 192 * Index{threads}), 32);
    const Index task_rows = round_up(ceil_div(inputs.rows, each * threads), each > 1 ? 16 : 8);
    std::vector<std::unique_ptr<Tile<T>>> tiles(static_cast<std::size_t>(threads));
    team.run(ceil_div(inputs.rows, task_rows), work, [&](Index task, int slot) {
        auto& tile = tiles[static_cast<std::size_t>(slot)];
        if (!tile) {
            tile = std::make_unique<Tile<T>>(architecture, inputs, task_rows, purpose, team, slot);
        }
        process(*tile, task * task_rows, std::min(task_rows, inputs.rows - task * task_rows));
    });
}

// On the stack, since allocating would take as long as a small network. False if it does not fit.
template <class T>
bool predict_row(const Model<T>& model, const Rows& inputs, T* outputs) {
    constexpr Index kRoom = 4096;
    const Architecture<T>& architecture = *model.architecture;
    if (!SingleRow<T>::suits(architecture, inputs) || SingleRow<T>::size(architecture) > kRoom) {
        return false;
    }
    alignas(kCacheLine) T memory[kRoom];
    SingleRow<T> row(architecture, inputs, memory);
    row.load({0, 1}, true);
    row.forward(model.parameters.data(), false);
    for (Index j = 0; j < architecture.outputs; ++j) {
        outputs[j] = row.outputs()[j * row.unit_stride()];
    }
    return true;
}

}  // namespace

template <class T>
void predict(const Model<T>& model, const Rows& inputs, T* const* outputs, Index count,
             Team& team) {
    const Architecture<T>& architecture = *model.architecture;
    if (inputs.rows == 1 && count == 1 && predict_row(model, inputs, outputs[0])) return;
    const Layer<T>* layers = &architecture.layers.back() + 1 - count;
    each_tile(architecture, inputs, Tile<T>::kValues, architecture.row_work, team,
              [&](Tile<T>& tile, Index first, Index rows) {
                  tile.forward(model.parameters.data(), false);
                  for (Index r = 0; r < count; ++r) {
                      const Index width = layers[r].outputs;
                      kernels<T>().transpose(tile.values(layers[r].output_unit()), tile.stride(),
                                             nullptr, width, rows, outputs[r] + first * width,
                                             width);
                  }
              });
}

template <class T>
void input_jacobian(const Model<T>& model, const Rows& inputs, T* jacobian, Team& team) {
    const Architecture<T>& architecture = *model.architecture;
    const Index width = architecture.inputs, row_size = architecture.outputs * width;
    const double row_work = architecture.row_work * static_cast<double>(1 + architecture.outputs);
    each_tile(architecture, inputs, Tile<T>::kJacobian, row_work, team,
              [&](Tile<T>& tile, Index first, Index rows) {
                  tile.forward(model.parameters.data(), true);
                  tile.each_output(model.parameters.data(), true, [&](Index output) {
                      kernels<T>().transpose(tile.deltas(0), tile.stride(), nullptr, width, rows,
                                             jacobian + first * row_size + output * width,
                                             row_size);
                  });
              });
}

template <class T>
void copy_rows(const Rows& rows, T* to, Team& team) {
    const Index width = rows.width();
    const Architecture<T> holder({width, 1}, {"identity"}, 1, {});
    each_tile(holder, rows, Tile<T>::kJacobian, 40 * static_cast<double>(width), team,
              [&](Tile<T>& tile, Index first, Index count) {
                  kernels<T>().transpose(tile.values(0), tile.stride(), nullptr, width, count,
                                         to + first * width, width);
              });
}

template void predict(const Model<float>&, const Rows&, float* const*, Index, Team&);
template void predict(const Model<double>&, const Rows&, double* const*, Index, Team&);
template void input_jacobian(const Model<float>&, const Rows&, float*, Team&);
template void input_jacobian(const Model<double>&, const Rows&, double*, Team&);
template void copy_rows(const Rows&, float*, Team&);
template void copy_rows(const Rows&, double*, Team&);

}  // namespace mlpcore
