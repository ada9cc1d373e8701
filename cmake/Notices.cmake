# The notices of the libraries in the extension, installed beside it.
set(notices "${CMAKE_CURRENT_BINARY_DIR}/THIRD_PARTY_NOTICES.txt")
get_target_property(xsimd_headers xsimd INTERFACE_INCLUDE_DIRECTORIES)
get_target_property(eigen_headers Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
execute_process(
  COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/notices.py" "${notices}"
    "${xsimd_headers}" "${eigen_headers}" "${pybind11_INCLUDE_DIR}"
  COMMAND_ERROR_IS_FATAL ANY)
install(FILES "${notices}" DESTINATION mlpcore)
