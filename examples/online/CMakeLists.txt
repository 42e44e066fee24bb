# Builds the Kokkos example on its own, against a Kokkos that has Kokkos_ENABLE_TUNING=ON.
cmake_minimum_required(VERSION 3.18)
project(kokkos_matmul CXX)
find_package(Kokkos REQUIRED)
add_executable(kokkos_matmul kokkos_matmul.cpp)
target_link_libraries(kokkos_matmul PRIVATE Kokkos::kokkos)
