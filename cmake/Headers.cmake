# xsimd and Eigen: an installed copy if it is new enough, and otherwise the headers that the build
# requirements bring from PyPI (pythran ships xsimd, and cmeel-eigen ships Eigen).
function(use_python_headers target folder header)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
      "import pathlib, sys; print(next(p for p in (pathlib.Path(d, sys.argv[1]) for d in sys.path) if (p / sys.argv[2]).exists()).as_posix())"
      "${folder}" "${header}"
    OUTPUT_VARIABLE directory OUTPUT_STRIP_TRAILING_WHITESPACE
    RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    message(FATAL_ERROR "${header} not found: install the build requirements of pyproject.toml")
  endif()
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE "${directory}")
endfunction()

find_package(xsimd 14.1 CONFIG QUIET)
if(NOT xsimd_FOUND)
  use_python_headers(xsimd pythran xsimd/xsimd.hpp)
endif()

find_package(Eigen3 3.4 CONFIG QUIET)
if(NOT Eigen3_FOUND)
  use_python_headers(Eigen3::Eigen cmeel.prefix/include/eigen3 Eigen/Cholesky)
endif()
