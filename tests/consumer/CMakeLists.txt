# A project of its own, which scripts/checks/install builds against a moved installation.
cmake_minimum_required(VERSION 3.18)
project(consumer C)
find_package(tunefork 0.1 REQUIRED)

add_executable(with_shared main.c)
target_link_libraries(with_shared PRIVATE tunefork::tunefork)

add_executable(with_static main.c)
target_link_libraries(with_static PRIVATE tunefork::static)
tunefork_copy_worker(with_static)
