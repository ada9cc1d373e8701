cmake_minimum_required(VERSION 3.21)
project(mlpcore LANGUAGES CXX)

option(MLPCORE_BINDINGS "Build the Python extension" ON)
option(MLPCORE_CHECKS "Build the stand-alone C++ checks, for sanitizers and emulators" OFF)
option(MLPCORE_EMULATED "Add the AVX-512 tiling on xsimd's emulated vectors, for tests" OFF)
option(MLPCORE_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimisation could move one instruction set's code into another's path.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${MLPCORE_WERROR})

if(MSVC)
  add_compile_options(/W3 /utf-8 /bigobj)
else()
  # The kernels ask for each FMA by name, so a loss rounds alike with and without its gradient.
  add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno)
  # Short loops run up to 15% slower where they happen to straddle a fetch block.
  add_compile_options(-falign-loops=32)
endif()

include(cmake/Headers.cmake)
include(cmake/Kernels.cmake)

add_library(engine OBJECT
  cpp/base/thread_pool.cpp
  cpp/data/element.cpp
  cpp/data/rows.cpp
  cpp/kernels/dispatch.cpp
  cpp/model/layout.cpp
  cpp/model/passes/caller_sum.cpp
  cpp/model/passes/gauss_newton.cpp
  cpp/model/passes/loss_sum.cpp
  cpp/model/passes/predict.cpp
  cpp/model/passes/tree_sum.cpp
  cpp/model/single_row.cpp
  cpp/model/tile.cpp
  cpp/optim/cholesky.cpp
  cpp/optim/solver.cpp
  cpp/train/trainer.cpp)
find_package(Threads REQUIRED)
target_include_directories(engine PUBLIC cpp)
target_compile_definitions(engine PRIVATE ${KERNEL_DEFINITIONS} EIGEN_MPL2_ONLY)
target_link_libraries(engine PUBLIC Threads::Threads PRIVATE xsimd Eigen3::Eigen)

if(MLPCORE_BINDINGS)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_core
    cpp/bindings/arrays.cpp
    cpp/bindings/interpreter.cpp
    cpp/bindings/learner.cpp
    cpp/bindings/module.cpp
    cpp/bindings/network.cpp
    cpp/bindings/objectives.cpp
    cpp/bindings/training.cpp)
  target_link_libraries(_core PRIVATE engine ${KERNEL_OBJECTS})
  set_source_files_properties(cpp/bindings/module.cpp PROPERTIES COMPILE_DEFINITIONS
    "MLPCORE_VERSION=\"${SKBUILD_PROJECT_VERSION_FULL}\";MLPCORE_COMPILER=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\"")
  install(TARGETS _core DESTINATION mlpcore)
  include(cmake/Notices.cmake)
endif()

if(MLPCORE_CHECKS)
  add_executable(check_engine cpp/tests/check_engine.cpp)
  target_link_libraries(check_engine PRIVATE engine ${KERNEL_OBJECTS})
  add_custom_target(run_checks COMMAND check_engine USES_TERMINAL)

  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
  add_custom_target(check_assembly)
  list(REMOVE_ITEM KERNEL_OBJECTS kernels_emulated512)
  foreach(kernels ${KERNEL_OBJECTS})
    string(REPLACE kernels_ "" name ${kernels})
    add_custom_command(TARGET check_assembly POST_BUILD COMMAND_EXPAND_LISTS
      COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/cpp/tests/check_assembly.py
        ${CMAKE_OBJDUMP} ${name} $<TARGET_OBJECTS:${kernels}>)
    add_dependencies(check_assembly ${kernels})
  endforeach()
endif()
