#include "kernels/dispatch.hpp"

#include <xsimd/config/xsimd_cpuid.hpp>

#if defined(MLPCORE_HAS_neon_bfloat16) && defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(MLPCORE_HAS_neon_bfloat16)
#include <sys/auxv.h>
#elif defined(MLPCORE_HAS_avx512_bfloat16)
#include <cpuid.h>
#endif

#include "base/team.hpp"

namespace mlpcore {

extern const InstructionSet table_sse2, table_avx2, table_avx512, table_neon, table_emulated512;
extern const Bfloat16Kernels table_avx512_bfloat16, table_neon_bfloat16;

const InstructionSet* selected_instruction_set = nullptr;
const Bfloat16Kernels* bfloat16_kernels = nullptr;

namespace {

struct Choice {
    const char* name;
    const InstructionSet* table;
    bool supported;
    const Bfloat16Kernels* bfloat16 = nullptr;
};

// xsimd does not ask the CPU about these instructions.
const Bfloat16Kernels* find_bfloat16() {
#if defined(MLPCORE_HAS_neon_bfloat16) && defined(__APPLE__)
    int has = 0;
    std::size_t size = sizeof has;
    sysctlbyname("hw.optional.arm.FEAT_BF16", &has, &size, nullptr, 0);
    return has != 0 ? &table_neon_bfloat16 : nullptr;
#elif defined(MLPCORE_HAS_neon_bfloat16)
    constexpr unsigned long kBit = 1 << 14;  // HWCAP2_BF16, which older headers lack
    return (getauxval(AT_HWCAP2) & kBit) != 0 ? &table_neon_bfloat16 : nullptr;
#elif defined(MLPCORE_HAS_avx512_bfloat16)
    unsigned a = 0, b, c, d;
    __get_cpuid_count(7, 1, &a, &b, &c, &d);
    return (a & bit_AVX512BF16) != 0 ? &table_avx512_bfloat16 : nullptr;
#else
    return nullptr;
#endif
}

// In order of preference.
std::vector<Choice> choices() {
    [[maybe_unused]] const auto cpu = xsimd::available_architectures();
    return {
#ifdef MLPCORE_HAS_avx2
        {"avx512", &table_avx512, cpu.avx512dq != 0 && cpu.avx512bw != 0, find_bfloat16()},
        {"avx2", &table_avx2, cpu.fma3_avx2 != 0},
        {"sse2", &table_sse2, true},
#endif
#ifdef MLPCORE_HAS_neon
        {"neon", &table_neon, true, find_bfloat16()},
#endif
#ifdef MLPCORE_HAS_emulated512
        {"emulated512", &table_emulated512, true},
#endif
    };
}

}  // namespace

std::vector<std::string> available_instruction_sets() {
    std::vector<std::string> names;
    for (const Choice& choice : choices()) {
        if (choice.supported) names.emplace_back(choice.name);
    }
    return names;
}

void select_instruction_set(const std::string& name) {
    for (const Choice& choice : choices()) {
        if (choice.supported && name == choice.name) {
            selected_instruction_set = choice.table;
            bfloat16_kernels = choice.bfloat16;
            // Two FMAs a cycle at about 3 GHz.
            microsecond = 6250 * static_cast<double>(choice.table->float32.lanes);
            return;
        }
    }
    throw std::invalid_argument("this CPU has no instruction set called '" + name + "'");
}

}  // namespace mlpcore
