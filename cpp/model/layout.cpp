// To add a kind of stage, write its file in stages/ and give it a line in `make_stage`.
#include "model/layout.hpp"

#include "model/stages/bfloat16_dense.hpp"
#include "model/stages/dense.hpp"
#include "model/stages/direct_input.hpp"
#include "model/stages/scales.hpp"
#include "model/stages/sparse_input.hpp"
#include "model/stages/waves.hpp"

namespace mlpcore {
namespace {

template <class T>
std::unique_ptr<const Stage<T>> make_stage(const Site<T>& site) {
    if (site.spec.kind == "dense") return std::make_unique<Dense<T>>(site);
    if (site.spec.kind == "scales") return std::make_unique<Scales<T>>(site);
    if (site.spec.kind == "waves") return std::make_unique<Waves<T>>(site);
    throw std::invalid_argument("no stage is called '" + site.spec.kind + "'");
}

template <class T>
std::unique_ptr<const Stage<T>> make_bfloat16(const Stage<T>& stage, const Site<T>& site) {
    if constexpr (std::is_same_v<T, float>) {
        const auto* dense = dynamic_cast<const Dense<T>*>(&stage);
        if (dense && bfloat16_kernels && costs::repays_bfloat16(site.blueprint.layers.back())) {
            return std::make_unique<Bfloat16Dense>(*dense, site.blueprint);
        }
    }
    return nullptr;
}

}  // namespace

template <class T>
Layout<T>::Layout(Index input_count, const std::vector<StageSpec>& specs, double sigmoid_slope) {
    if (specs.empty() || specs.back().kind != "dense") {
        throw std::invalid_argument("a network must end in a dense layer");
    }
    this->slope = static_cast<T>(sigmoid_slope);
    this->inputs = checked_size(input_count, 1);
    std::vector<Units> written{this->add_units(input_count, Units::kAdd)};
    this->ones_after(written.front());
    std::vector<int> read(specs.size());
    for (const StageSpec& spec : specs) {
        Site<T> site{*this, spec, {}, &spec == &specs.back()};
        for (const Index source : spec.reads) {
            const auto n = static_cast<std::size_t>(source);
            site.reads.push_back(written.at(n));
            if (read.at(n)++ > 0 && written[n].deltas != Units::kAdd) {
                throw std::invalid_argument("paths can meet only at units whose deltas add up");
            }
        }
        stages.push_back(make_stage(site));
        in_bfloat16.push_back(make_bfloat16(*stages.back(), site));
        written.push_back(stages.back()->writes);
    }
    this->outputs = written.back().count;
    this->ones_after(written.back());
    this->row_work = costs::row_work<T>(this->row_work, this->parameters, this->units);
    if (!plain()) return;
    const auto& first = static_cast<const Dense<T>&>(*stages.front());
    stand_ins.push_back(std::make_unique<SparseInput<T>>(first));
    stand_ins.push_back(std::make_unique<DirectInput<T>>(first));
}

template <class T>
Layout<T>::~Layout() = default;

template <class T>
Buffer<T> Layout<T>::initial_parameters(std::uint64_t seed, std::uint64_t stream) const {
    Generator generator(seed, stream);
    Buffer<T> values(this->parameters, Uninitialised{});
    for (const auto& stage : stages) stage->initialise(values.data(), generator);
    return values;
}

template <class T>
const float* Layout<T>::pack(const T* values, bool for_backward, Buffer<float>& room,
                             Team& team) const {
    if (this->packed_size == 0) return nullptr;
    room.reserve(this->packed_size);
    for (const auto& stage : in_bfloat16) {
        if (stage) stage->pack(values, for_backward, room.data(), team);
    }
    return room.data();
}

template struct Layout<float>;
template struct Layout<double>;

}  // namespace mlpcore
