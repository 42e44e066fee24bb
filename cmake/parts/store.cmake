if(TUNEFORK_BENCHMARKS)
  add_executable(bench_lookup bench/lookup.c)
  target_link_libraries(bench_lookup PRIVATE tunefork_internal tunefork_static)
endif()

if(TUNEFORK_TESTS)
  add_executable(example_deploy examples/deploy/with_library.c)
  target_link_libraries(example_deploy PRIVATE tunefork)
endif()
