# The one kernel source, compiled for each instruction set into its own table of functions.
# Sets KERNEL_OBJECTS, and KERNEL_DEFINITIONS for dispatch.cpp.
# `l2_kb` is a core's L2 cache on the smallest common CPUs of the kind. Asking this CPU would make a
# gradient's rounding differ between CPUs that share an instruction set.
macro(add_kernels name source arch registers l2_kb)
  add_library(kernels_${name} OBJECT cpp/kernels/${source}.cpp)
  target_include_directories(kernels_${name} PRIVATE cpp)
  target_link_libraries(kernels_${name} PRIVATE xsimd)
  target_compile_definitions(kernels_${name} PRIVATE
    "MLPCORE_ARCH=${arch}" MLPCORE_REGISTERS=${registers} MLPCORE_L2_KB=${l2_kb}
    MLPCORE_TABLE=table_${name})
  # GCC would turn short copies into calls of memcpy.
  target_compile_options(kernels_${name} PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns> ${ARGN})
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # On Windows GCC spills AVX vectors with aligned moves to a stack that it does not align.
    target_compile_options(kernels_${name} PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
  list(APPEND KERNEL_OBJECTS kernels_${name})
  list(APPEND KERNEL_DEFINITIONS MLPCORE_HAS_${name})
endmacro()

include(CheckCXXCompilerFlag)

if(CMAKE_OSX_ARCHITECTURES)
  set(processor "${CMAKE_OSX_ARCHITECTURES}")
elseif(MSVC)
  set(processor "${CMAKE_CXX_COMPILER_ARCHITECTURE_ID}")
else()
  set(processor "${CMAKE_SYSTEM_PROCESSOR}")
endif()
string(TOLOWER "${processor}" processor)

if(processor MATCHES "^(x86_64|amd64|x64)$")
  # With no FMA, one of the 16 registers is needed for each product.
  add_kernels(sse2 kernels xsimd::sse2 15 512)
  if(MSVC)
    add_kernels(avx2 kernels "xsimd::fma3<xsimd::avx2>" 16 512 /arch:AVX2)
    add_kernels(avx512 kernels xsimd::avx512bw 32 1024 /arch:AVX512)
  else()
    add_kernels(avx2 kernels "xsimd::fma3<xsimd::avx2>" 16 512 -mavx2 -mfma)
    # GCC 12 warns about its own AVX-512 header.
    set(flags -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma
      $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized> $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
    add_kernels(avx512 kernels xsimd::avx512bw 32 1024 ${flags})
    check_cxx_compiler_flag(-mavx512bf16 has_bfloat16)
    if(has_bfloat16)
      add_kernels(avx512_bfloat16 bfloat16 xsimd::avx512bw 32 1024 ${flags} -mavx512bf16)
    endif()
  endif()
elseif(processor MATCHES "^(aarch64|arm64)$")
  # GCC's first scheduling pass loads all of a block's factors early, and so spills its sums.
  set(flags $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi> $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # xsimd picks each NEON intrinsic from a tuple of function pointers. In always_inline functions
    # GCC sees through that too late, and leaves calls. The kernels are flattened anyway.
    list(APPEND flags -DXSIMD_INLINE_HPP -DXSIMD_INLINE=inline)
  endif()
  add_kernels(neon kernels xsimd::neon64 32 1024 ${flags})
  check_cxx_compiler_flag(-march=armv8.2-a+bf16 has_bfloat16)
  if(has_bfloat16 AND NOT WIN32)
    add_kernels(neon_bfloat16 bfloat16 xsimd::neon64 32 1024 ${flags} -march=armv8.2-a+bf16)
  endif()
else()
  message(FATAL_ERROR "mlpcore runs on x86-64 or ARM64, one to a build; this is '${processor}'")
endif()

if(MLPCORE_EMULATED)
  add_kernels(emulated512 kernels "xsimd::emulated<512>" 32 1024 -DXSIMD_WITH_EMULATED=1 -O1)
endif()
