option(TUNEFORK_MPI "Build libtunefork_mpi if MPI is installed" ON)
if(TUNEFORK_MPI)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT TUNEFORK_MPI OR NOT MPI_C_FOUND)
  message(STATUS "Building without MPI, so 'tune --mpi' will not be available")
  return()
endif()

add_library(tunefork_mpi SHARED ${PROJECT_SOURCE_DIR}/mpi/transport.c)
target_link_libraries(tunefork_mpi PUBLIC tunefork PRIVATE MPI::MPI_C)
target_link_options(tunefork_mpi PRIVATE
                    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/tunefork.map")
set_target_properties(tunefork_mpi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
