# The fuzz targets: with libFuzzer for fuzz/run, and otherwise as tests that replay given files.
option(TUNEFORK_FUZZ "Build the fuzz targets with libFuzzer (needs Clang)" OFF)
if(NOT TUNEFORK_FUZZ AND NOT TUNEFORK_TESTS)
  return()
endif()

add_library(fuzz_support OBJECT fuzz/sandbox.c)
target_link_libraries(fuzz_support PUBLIC tunefork_internal tunefork_static)
target_link_options(fuzz_support INTERFACE
                    "LINKER:--wrap=tfk_is_file,--wrap=tfk_file_read,--wrap=scandir")
if(TUNEFORK_FUZZ)
  target_link_options(fuzz_support INTERFACE -fsanitize=fuzzer)
  file(GLOB evaluating_sources ${PROJECT_SOURCE_DIR}/src/expr/*.c)
  set_source_files_properties(${evaluating_sources} PROPERTIES
                              COMPILE_DEFINITIONS TFK_MAX_EVALUATION_STEPS=50000)
else()
  target_sources(fuzz_support PRIVATE fuzz/replay.c)
endif()

add_custom_target(fuzz_targets)
file(GLOB fuzz_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/fuzz/fuzz_*.c)
foreach(source IN LISTS fuzz_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzz_support)
  add_dependencies(fuzz_targets ${name})
endforeach()
