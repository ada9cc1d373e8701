#pragma once

#include "base/random.hpp"
#include "model/tile.hpp"

namespace mlpcore {

template <class T>
struct Forward {
    const T* parameters;
    bool derivatives = false;  // leave f′ in the deltas, where the way back needs it
    bool logits = false;       // leave out the last activation
};

template <class T>
struct Backward {
    const T* parameters;
    T* gradient = nullptr;  // takes the sum over the rows, unless it is null
    Store store = Store::assign;
    bool to_inputs = false;  // go on to ∂/∂x, which lands in the inputs' deltas
};

// What a stage is made from. Its constructor declares its blocks and units in the blueprint.
template <class T>
struct Site {
    Blueprint<T>& blueprint;
    const StageSpec& spec;
    std::vector<Units> reads;
    bool last;
};

// One step of a network. It never changes, and allocates nothing during a pass.
template <class T>
class Stage {
public:
    virtual ~Stage() = default;

    virtual void initialise(T* parameters, Generator& generator) const = 0;
    virtual void forward(Tile<T>& tile, const Forward<T>& pass) const = 0;
    // From the deltas of what it writes, to its gradient and the deltas of what it reads.
    virtual void backward(Tile<T>& tile, const Backward<T>& pass) const = 0;

    // A stand-in for the first stage takes rows straight from the table, where this says so.
    virtual bool reads_table(const Rows&, Purpose) const { return false; }

    // A stand-in for bfloat16 rounds its weights, once for a pass over any number of tiles.
    virtual void pack(const T*, bool /*for_backward*/, float*, Team&) const {}

    Units writes{};
};

// Uniform on ±limit. Returns the end of what it wrote.
template <class T>
T* draw(T* to, Index count, double limit, Generator& generator) {
    return std::generate_n(to, count,
                           [&] { return static_cast<T>(limit * generator.symmetric()); });
}

}  // namespace mlpcore
