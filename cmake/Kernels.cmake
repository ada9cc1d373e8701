# The one kernel source, compiled for each instruction set into its own table of functions.
# Sets KERNEL_OBJECTS, and KERNEL_DEFINITIONS for dispatch.cpp.
macro(add_kernels name arch registers)
  add_library(kernels_${name} OBJECT cpp/kernels/kernels.cpp)
  target_include_directories(kernels_${name} PRIVATE cpp)
  target_link_libraries(kernels_${name} PRIVATE xsimd)
  target_compile_definitions(kernels_${name} PRIVATE
    "MLPCORE_ARCH=${arch}" MLPCORE_REGISTERS=${registers} MLPCORE_TABLE=table_${name})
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
  add_kernels(sse2 xsimd::sse2 15)
  if(MSVC)
    add_kernels(avx2 "xsimd::fma3<xsimd::avx2>" 16 /arch:AVX2)
    add_kernels(avx512 xsimd::avx512bw 32 /arch:AVX512)
  else()
    add_kernels(avx2 "xsimd::fma3<xsimd::avx2>" 16 -mavx2 -mfma)
    # GCC 12 warns about its own AVX-512 header.
    add_kernels(avx512 xsimd::avx512bw 32 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma
      $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized> $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  endif()
elseif(processor MATCHES "^(aarch64|arm64)$")
  # GCC's first scheduling pass loads all of a block's factors early, and so spills its sums.
  add_kernels(neon xsimd::neon64 32
    $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi> $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
else()
  message(FATAL_ERROR "mlpcore runs on x86-64 or ARM64, one to a build; this is '${processor}'")
endif()

if(MLPCORE_EMULATED)
  add_kernels(emulated512 "xsimd::emulated<512>" 32 -DXSIMD_WITH_EMULATED=1 -O1)
endif()
