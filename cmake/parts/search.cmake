# The model's inner loops are written for the vectoriser, which -O2 runs timidly or not at all.
if(NOT TUNEFORK_SANITIZE)
  set_source_files_properties(src/search/model/gp.c src/search/model/gp_fit.c PROPERTIES
    COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O3>;-fno-trapping-math;-ffp-contract=off")
endif()

if(TUNEFORK_BENCHMARKS)
  add_executable(search_cost bench/search_cost.c)
  target_link_libraries(search_cost PRIVATE tunefork_internal tunefork_static)
endif()
