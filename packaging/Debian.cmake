# `cpack` in the build folder makes the package tunefork and, so that only clusters need MPI,
# tunefork-mpi.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Tunefork developers")
set(CPACK_PACKAGE_DESCRIPTION "Finds the fastest correct variant of a compute kernel.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/triggers)

# Compilers and drivers are looked for at run time, and each kernel language needs only its own.
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME tunefork)
set(CPACK_DEBIAN_MAIN_PACKAGE_RECOMMENDS "gcc | c-compiler, libc6-dev, ocl-icd-libopencl1")
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS "pocl-opencl-icd | opencl-icd, g++, gfortran, tunefork-mpi")
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "tunefork (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_MPI_PACKAGE_RECOMMENDS "mpi-default-bin")

include(CPack)
