// The machine's FMA peak: independent chains of fused multiply-adds on its widest vectors.
#if defined(__AVX512F__)
constexpr int kBytes = 64;
#elif defined(__AVX__)
constexpr int kBytes = 32;
#else
constexpr int kBytes = 16;
#endif

using Vector = float __attribute__((vector_size(kBytes)));
constexpr int kChains = kBytes == 32 ? 12 : 16;

// Returns the floating-point operations done. `value` keeps the compiler from knowing the answer.
extern "C" double spin(long rounds, float* value) {
    Vector sums[kChains];
    const Vector factor = Vector{} + *value;
    for (int i = 0; i < kChains; ++i) sums[i] = factor * static_cast<float>(i);
    for (long round = 0; round < rounds; ++round) {
#pragma GCC unroll 16
        for (Vector& sum : sums) sum = sum * factor + factor;
    }
    for (const Vector& sum : sums) *value += sum[0] + sum[1];
    return 2.0 * kChains * (kBytes / 4) * static_cast<double>(rounds);
}
