# A wheel has a layout of its own. The rules wait until the other parts have declared their targets.
if(NOT SKBUILD)
  cmake_language(DEFER CALL include ${PROJECT_SOURCE_DIR}/packaging/Install.cmake)
endif()
