# Every installed file finds the others by a relative path, so an installation can be moved.

# Not lib64 or lib/<triplet>: a program linked statically looks for the worker in ../lib/tunefork.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Libraries, relative to the prefix")
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
set(staged ${PROJECT_BINARY_DIR}/packaging)
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tunefork)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(tunefork_command PROPERTIES EXPORT_NAME command
                      INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
set_target_properties(tunefork_static PROPERTIES EXPORT_NAME static)
set_target_properties(tunefork_worker PROPERTIES EXPORT_NAME worker)
set_target_properties(tunefork_kokkos PROPERTIES EXPORT_NAME kokkos INSTALL_RPATH "$ORIGIN")
install(TARGETS tunefork tunefork_static tunefork_command tunefork_kokkos EXPORT tunefork-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS tunefork_worker EXPORT tunefork-targets
        RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR}/tunefork)
install(EXPORT tunefork-targets NAMESPACE tunefork:: DESTINATION ${cmake_folder})
install(DIRECTORY include/tunefork TYPE INCLUDE)

if(TARGET tunefork_mpi)
  set_target_properties(tunefork_mpi PROPERTIES EXPORT_NAME mpi INSTALL_RPATH "$ORIGIN"
                        INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS tunefork_mpi EXPORT tunefork-mpi-targets COMPONENT mpi)
  install(EXPORT tunefork-mpi-targets NAMESPACE tunefork:: DESTINATION ${cmake_folder}
          COMPONENT mpi)
endif()

write_basic_package_version_file(${staged}/tunefork-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES packaging/tunefork-config.cmake ${staged}/tunefork-config-version.cmake
        DESTINATION ${cmake_folder})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN TUNEFORK_DEPS_LDFLAGS " " private_libraries)
configure_file(packaging/tunefork.pc.in ${staged}/tunefork.pc @ONLY)
install(FILES ${staged}/tunefork.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(DIRECTORY schema examples DESTINATION ${CMAKE_INSTALL_DATADIR}/tunefork)
install(DIRECTORY docs/ TYPE DOC)
install(FILES packaging/completion.bash RENAME tunefork
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# Debian's zsh looks in the second folder for what packages bring.
foreach(folder site-functions vendor-completions)
  install(FILES packaging/completion.zsh RENAME _tunefork
          DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder})
endforeach()

# The manual page is the command's own help, so making it means running the command.
if(NOT CMAKE_CROSSCOMPILING AND NOT TUNEFORK_SANITIZE)
  add_custom_command(OUTPUT ${staged}/tunefork.1
    COMMAND sh ${PROJECT_SOURCE_DIR}/packaging/manual.sh $<TARGET_FILE:tunefork_command>
            > ${staged}/tunefork.1
    DEPENDS tunefork_command packaging/manual.sh)
  add_custom_target(tunefork_manual ALL DEPENDS ${staged}/tunefork.1)
  install(FILES ${staged}/tunefork.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  include(packaging/Debian.cmake)
endif()
