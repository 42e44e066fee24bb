# The model's inner loops are written for the vectoriser, which -O2 runs timidly or not at all.
if(NOT TUNEFORK_SANITIZE)
  set_source_files_properties(src/search/model/gp.c src/search/model/gp_fit.c PROPERTIES
    COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O3>;-fno-trapping-math;-ffp-contract=off")
endif()
