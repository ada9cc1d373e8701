#pragma once

#include <cstdint>

namespace mlpcore {

// SplitMix64. The standard library's distributions differ between vendors, and a seed must give
// the same numbers everywhere.
class Generator {
public:
    // Different streams of one seed are unrelated.
    Generator(std::uint64_t seed, std::uint64_t stream) : state_(mix(mix(seed) + stream)) {}

    std::uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15); }

    // Uniform on [-1, 1).
    double symmetric() { return static_cast<double>(next() >> 11) * 0x1p-52 - 1; }

private:
    static std::uint64_t mix(std::uint64_t x) {
        x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
        x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
        return x ^ (x >> 31);
    }

    std::uint64_t state_;
};

}  // namespace mlpcore
