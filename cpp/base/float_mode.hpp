#pragma once

#include <cstdint>

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#elif defined(_M_ARM64)
#include <intrin.h>
#endif

namespace mlpcore {

// Sets this thread's floating-point mode for a scope. Both modes round to nearest and trap
// nothing, so results do not depend on what the caller has set.
class FloatMode {
public:
    // Denormals, which saturated units produce, cost up to 100 times a normal operation.
    enum Denormals { kFlush, kKeep };

    explicit FloatMode(Denormals denormals) : saved_(read()) {
        write(denormals == kFlush ? kStandard | kFlushBits : kStandard);
    }
    ~FloatMode() { write(saved_); }
    FloatMode(const FloatMode&) = delete;
    FloatMode& operator=(const FloatMode&) = delete;

private:
#if defined(__x86_64__) || defined(_M_X64)
    using Word = unsigned;
    static constexpr Word kStandard = 0x1f80, kFlushBits = 0x8040;
    static Word read() { return _mm_getcsr(); }
    static void write(Word word) { _mm_setcsr(word); }
#else
    using Word = std::uint64_t;
    static constexpr Word kStandard = 0, kFlushBits = Word{1} << 24;
#if defined(_M_ARM64)
    static Word read() { return _ReadStatusReg(ARM64_FPCR); }
    static void write(Word word) { _WriteStatusReg(ARM64_FPCR, word); }
#else
    static Word read() {
        Word word;
        __asm__ __volatile__("mrs %0, fpcr" : "=r"(word));
        return word;
    }
    static void write(Word word) { __asm__ __volatile__("msr fpcr, %0" : : "r"(word) : "memory"); }
#endif
#endif

    Word saved_;
};

}  // namespace mlpcore
