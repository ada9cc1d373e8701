#include "data/element.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>

namespace mlpcore {
namespace {

struct Half {
    std::uint16_t bits;

    explicit operator double() const {
        const std::uint64_t exponent = (bits >> 10) & 31u, fraction = bits & 1023u;
        const double sign = bits >> 15 ? -1 : 1;
        if (exponent == 0) return sign * static_cast<double>(fraction) * 0x1p-24;
        const std::uint64_t wide = (exponent == 31 ? 2047 : exponent + 1008) << 52 | fraction << 42;
        double value;
        std::memcpy(&value, &wide, sizeof value);
        return sign * value;
    }
};

template <class Stored, bool Swapped>
void read(const char* base, const Index* offsets, Index count, double* out) {
    for (Index i = 0; i < count; ++i) {
        char bytes[sizeof(Stored)];
        std::memcpy(bytes, base + offsets[i], sizeof bytes);
        if constexpr (Swapped) std::reverse(bytes, bytes + sizeof bytes);
        Stored value;
        std::memcpy(&value, bytes, sizeof value);
        out[i] = static_cast<double>(value);
    }
}

template <class Stored, class... Others>
ElementReader of_size(Index size, bool swapped) {
    if (size == Index{sizeof(Stored)}) return swapped ? read<Stored, true> : read<Stored, false>;
    if constexpr (sizeof...(Others) > 0) {
        return of_size<Others...>(size, swapped);
    } else {
        return nullptr;
    }
}

}  // namespace

ElementReader element_reader(char kind, Index size, bool swapped) {
    switch (kind) {
        case 'f':
            return of_size<float, double, Half, long double>(size, swapped);
        case 'i':
            return of_size<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(size, swapped);
        case 'u':
        case 'b':
            return of_size<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(size,
                                                                                      swapped);
        default:
            return nullptr;
    }
}

}  // namespace mlpcore
