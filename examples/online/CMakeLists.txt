# Builds the Kokkos example on its own, against a Kokkos that has Kokkos_ENABLE_TUNING=ON.
cmake_minimum_required(VERSION 3.18)
project(kokkos_transpose CXX)
find_package(Kokkos REQUIRED)
add_executable(kokkos_transpose kokkos_transpose.cpp)
target_link_libraries(kokkos_transpose PRIVATE Kokkos::kokkos)
