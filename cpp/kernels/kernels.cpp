// Compiled once for each instruction set. The build defines MLPCORE_ARCH (xsimd's name for it),
// MLPCORE_REGISTERS, MLPCORE_L2_KB and MLPCORE_TABLE.
#include "kernels/activations.hpp"
#include "kernels/dots.hpp"
#include "kernels/dropout.hpp"
#include "kernels/losses.hpp"
#include "kernels/product.hpp"
#include "kernels/skipping.hpp"
#include "kernels/transpose.hpp"
#include "kernels/vectors.hpp"

namespace mlpcore {
namespace {

template <class Entry, Index Size>
constexpr Registry<Entry> registry(const Entry (&entries)[Size]) {
    return {entries, Size};
}

template <class T>
constexpr Kernels<T> kTable = {
    kLanes<T>,
    MLPCORE_L2_KB * 1024,
    registry(kActivations<T>),
    registry(kLosses<T>),
    product<T>,
    skipping_product<T>,
    dots<T>,
    transpose<T>,
    store_rows<T>,
    finite<T>,
    within<T>,
    gate<T>,
    drop<T>,
    dot<T>,
    multiply<T>,
    outer<T>,
    combine<T>,
    adam<T>,
    rprop<T>,
};

}  // namespace

// A constant: no code of this file runs until the CPU is known to support it.
// It is not constexpr, to which MSVC would give internal linkage.
extern const InstructionSet MLPCORE_TABLE = {kTable<float>, kTable<double>};

}  // namespace mlpcore
