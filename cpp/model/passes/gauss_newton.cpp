#include "model/passes/gauss_newton.hpp"

#include <cmath>

namespace mlpcore {
namespace {

// Each thread multiplies out the pairs that its task needs, in its own cache, which is faster than
// reading them from another core's.
template <class S>
constexpr Index kSliceRows = 2048 / sizeof(S);
template <class S>
constexpr Index kStride = padded_stride<S>(kSliceRows<S>);
constexpr Index kTaskRows = 64;
constexpr Index kChunkFactors = Index{1} << 19;

// Multiples of this fill the kernel's blocks: 3 × 4 with 16 registers, and 4 × 4 with 32.
constexpr Index kBlock = 12;

// Two panels of so many pairs take about half of the L2 cache.
Index most_pairs() {
    return kernels<double>().l2_bytes / (4 * kStride<double> * Index{sizeof(double)}) / kBlock *
           kBlock;
}

// Cuts `total` into near-equal parts of whole blocks.
Index even_part(Index total, Index most) {
    return round_up(ceil_div(total, ceil_div(total, most)), kBlock);
}

}  // namespace

template <class T>
template <class Visit>
void GaussNewton<T>::Pairs::each(Visit visit) const {
    Index first = 0, second = begin;
    for (Index place = 0; place < count; ++place, ++second) {
        while (second >= second_count) {
            ++first;
            second += (ordered() ? first : 0) - second_count;
        }
        visit(place, first, second);
    }
}

template <class T>
GaussNewton<T>::GaussNewton(const Layout<T>& layout, const Examples& examples, Team& team)
    : layout_(layout),
      examples_(examples),
      team_(team),
      factor_count_(layout.units * (1 + layout.outputs)),
      chunk_rows_(
          round_up(std::clamp(kChunkFactors / factor_count_, Index{1}, examples.inputs.rows),
                   kSliceRows<double>)),
      workspaces_(kMaxThreads) {
    if (!layout.plain()) {
        throw std::invalid_argument("direction 'lm' cannot train a network with waves");
    }
    // A task's size changes no element's rounding, so it may suit the threads: a few for each.
    const auto size = static_cast<double>(layout.parameters);
    const double threads = team.threads_for(size * size * static_cast<double>(chunk_rows_));
    const auto share = static_cast<Index>(size / std::sqrt(6 * threads));
    const Index most = std::clamp(share / kBlock * kBlock, kBlock, most_pairs());
    const Index units = layout.units;
    for (const Layer<T>& first : layout.layers) {
        for (const Layer<T>* second = &first; second <= &layout.layers.back(); ++second) {
            Pairs inputs{first.input_unit, first.inputs + 1, second->input_unit, second->inputs + 1,
                         1};
            Pairs deltas{units + first.output_unit, first.outputs, units + second->output_unit,
                         second->outputs, layout.outputs};
            for (; inputs.begin < inputs.total(); inputs.begin += inputs.count) {
                inputs.count =
                    std::min(even_part(inputs.total(), most), inputs.total() - inputs.begin);
                for (deltas.begin = 0; deltas.begin < deltas.total();
                     deltas.begin += deltas.count) {
                    deltas.count =
                        std::min(even_part(deltas.total(), most), deltas.total() - deltas.begin);
                    tasks_.push_back({&first, second, inputs, deltas});
                }
            }
        }
    }
}

template <class T>
Index GaussNewton<T>::memory(const Layout<T>& layout) {
    return Index{sizeof(double)} *
           (4 * kChunkFactors + 2 * kStride<double> * layout.units * (1 + layout.outputs));
}

template <class T>
template <class S>
S* GaussNewton<T>::factor(Index slice, Index index) {
    return std::get<Buffer<S>>(factors_).data() + (slice * factor_count_ + index) * kStride<S>;
}

// Rows [first, first + count) go to `place` in the chunk, with zeros after them to fill a vector.
template <class T>
template <class S>
void GaussNewton<T>::store_factors(const T* parameters, double scale, Index first, Index count,
                                   Index place, int slot) {
    auto& held = workspaces_[static_cast<std::size_t>(slot)].tile;
    if (!held) {
        held = std::make_unique<Sweep<T>>(layout_, examples_.inputs, kTaskRows, Purpose::kJacobian,
                                          Context{}, team_);
        held->assign(slot, false);
    }
    Sweep<T>& tile = *held;
    tile.each_piece(first, count, [&](Index begin, Index rows) {
        const auto destination = [&](Index index) {
            S* to = factor<S>(place / kSliceRows<S>, index) + place % kSliceRows<S> + begin - first;
            std::fill(to + rows, to + round_up(rows, kernels<S>().lanes), S{0});
            return to;
        };
        tile.load({begin, rows}, false);
        tile.read(examples_.targets, tile.targets());
        tile.forward({parameters, true});
        for (Index k = 0; k < layout_.layers.back().output_unit; ++k) {
            std::copy_n(tile.values(k).data, rows, destination(k));
        }
        tile.each_output({parameters}, [&](Index output) {
            const T* const targets = tile.targets() + output * tile.output_shape().stride;
            S roots[kTaskRows];
            for (Index i = 0; i < rows; ++i) {
                const double root = std::sqrt(scale * examples_.weight(begin + i));
                roots[i] = std::isnan(targets[i]) ? 0 : static_cast<S>(root);
            }
            const auto gap = [](T target) { return std::isnan(target); };
            if (const Index found = std::count_if(targets, targets + rows, gap)) gaps_ += found;
            for (const Layer<T>& layer : layout_.layers) {
                for (Index j = layer.output_unit; j < layer.output_unit + layer.outputs; ++j) {
                    const T* delta = tile.deltas(j).data;
                    S* to = destination((1 + output) * layout_.units + j);
                    for (Index i = 0; i < rows; ++i) to[i] = roots[i] * delta[i];
                }
            }
        });
    });
}

template <class T>
template <class S>
void GaussNewton<T>::expand(const Pairs& pairs, Index slice, Index rows, S* panel) {
    pairs.each([&](Index place, Index first, Index second) {
        kernels<S>().multiply(panel + place * kStride<S>, factor<S>(slice, pairs.first_at + first),
                              factor<S>(slice, pairs.second_at + second), rows, pairs.terms,
                              layout_.units * kStride<S>);
    });
}

template <class T>
template <class S>
void GaussNewton<T>::accumulate(const Task& task, Index rows, Store store, SquareMatrix& result,
                                int slot) {
    const Index most = most_pairs(), panel = most * kStride<S>;
    auto& memory = std::get<Buffer<S>>(workspaces_[static_cast<std::size_t>(slot)].memory);
    S* const inputs = memory.reserve(2 * panel + most * most);
    S *const deltas = inputs + panel, *const sums = deltas + panel;
    for (Index slice = 0; slice * kSliceRows<S> < rows; ++slice) {
        const Index count =
            round_up(std::min(kSliceRows<S>, rows - slice * kSliceRows<S>), kernels<S>().lanes);
        expand(task.inputs, slice, count, inputs);
        expand(task.deltas, slice, count, deltas);
        kernels<S>().dots({matrix(inputs, kStride<S>),
                           matrix(deltas, kStride<S>).transposed(),
                           matrix(sums, most),
                           {task.inputs.count, task.deltas.count, count},
                           slice == 0 ? Store::assign : Store::add});
        team_.pace(slot, static_cast<double>(2 * (task.inputs.count + task.deltas.terms) *
                                             task.deltas.count * count));
    }
    task.inputs.each([&](Index u, Index k1, Index k2) {
        const Index top = task.first->offset + k1 * task.first->outputs;
        const Index left = task.second->offset + k2 * task.second->outputs;
        task.deltas.each([&](Index v, Index j1, Index j2) {
            double& element = result[top + j1][left + j2];
            element = sums[u * most + v] + (store == Store::add ? element : 0);
            if (task.first == task.second && k1 != k2) result[top + j2][left + j1] = element;
        });
    });
}

template <class T>
template <class S>
void GaussNewton<T>::sum(const T* parameters, double scale, SquareMatrix& result) {
    gaps_ = 0;
    const Index slices = ceil_div(chunk_rows_, kSliceRows<S>);
    std::get<Buffer<S>>(factors_).reserve(slices * factor_count_ * kStride<S>);
    const Index rows = examples_.inputs.rows;
    const auto size = static_cast<double>(layout_.parameters);
    const double row_work = layout_.row_work * static_cast<double>(2 + layout_.outputs);
    for (Index first = 0; first < rows; first += chunk_rows_) {
        const Index count = std::min(chunk_rows_, rows - first);
        team_.run(ceil_div(count, kTaskRows), row_work * static_cast<double>(count),
                  [&](Index task, int slot) {
                      const Index place = task * kTaskRows;
                      store_factors<S>(parameters, scale, first + place,
                                       std::min(kTaskRows, count - place), place, slot);
                  });
        team_.run(static_cast<Index>(tasks_.size()), size * size * static_cast<double>(count),
                  [&](Index task, int slot) {
                      accumulate<S>(tasks_[static_cast<std::size_t>(task)], count,
                                    first == 0 ? Store::assign : Store::add, result, slot);
                  });
    }
}

template class GaussNewton<float>;
template class GaussNewton<double>;
template void GaussNewton<float>::sum<float>(const float*, double, SquareMatrix&);
template void GaussNewton<float>::sum<double>(const float*, double, SquareMatrix&);
template void GaussNewton<double>::sum<double>(const double*, double, SquareMatrix&);

}  // namespace mlpcore
