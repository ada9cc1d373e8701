#pragma once

#include <chrono>

namespace mlpcore {

// Seconds since an arbitrary start.
inline double now() {
    using namespace std::chrono;
    return duration<double>(steady_clock::now().time_since_epoch()).count();
}

}  // namespace mlpcore
