# Defines tunefork::tunefork, ::static, ::kokkos, ::command, ::worker and, if installed, ::mpi.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/tunefork-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/tunefork-mpi-targets.cmake" OPTIONAL)

# Gives a program that links tunefork::static a worker of its own, where the library looks first.
function(tunefork_copy_worker program)
  set(folder "$<TARGET_FILE_DIR:${program}>/tunefork")
  add_custom_command(TARGET ${program} POST_BUILD VERBATIM
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different "$<TARGET_FILE:tunefork::worker>" "${folder}")
endfunction()
