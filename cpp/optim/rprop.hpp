#pragma once

#include "optim/direction.hpp"
#include "optim/settings.hpp"

namespace mlpcore {

// iRprop⁻: each weight moves against its gradient's sign by a length of its own, which grows while
// the sign holds and shrinks when it turns.
template <class T>
class Rprop final : public ElementwiseDirection<T> {
public:
    Rprop(Problem<T>& problem, const Settings& settings)
        : ElementwiseDirection<T>(problem),
          step_{static_cast<T>(settings["increase"]), static_cast<T>(settings["decrease"]),
                static_cast<T>(settings["smallest"]), static_cast<T>(settings["largest"])},
          signs_(problem.state.vector("signs", problem.size())),
          lengths_(problem.state.vector("lengths", problem.size(),
                                        static_cast<T>(settings["initial"]))) {}

    void propose_segment(const Segment& s, T* direction) override {
        kernels<T>().rprop(step_, this->gradient(s), signs_.data() + s.offset,
                           lengths_.data() + s.offset, direction, s.size);
    }

private:
    const RpropStep<T> step_;
    Buffer<T>&signs_, &lengths_;
};

}  // namespace mlpcore
