find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(TUNEFORK_DEPS REQUIRED jansson sqlite3 zlib libxxhash libffi)
find_library(TUNEFORK_LIBCSV csv REQUIRED)
set(TUNEFORK_LINK ${TUNEFORK_DEPS_LDFLAGS} csv Threads::Threads ${CMAKE_DL_LIBS} m)

file(GLOB_RECURSE embedded CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*)
list(FILTER embedded INCLUDE REGEX "/embedded/[^/]*$")
foreach(path IN LISTS embedded)
  tunefork_embed(${path})
endforeach()
tunefork_list_files(searchers src/search/searcher_)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/worker/[^/]*$")

# What code that reaches past the public headers compiles with: the library, its worker, unit tests.
add_library(tunefork_internal INTERFACE)
target_include_directories(tunefork_internal INTERFACE include src ${TUNEFORK_GENERATED}
                           ${TUNEFORK_DEPS_INCLUDE_DIRS})
target_compile_definitions(tunefork_internal INTERFACE TFK_VERSION="${PROJECT_VERSION}")

add_library(tunefork_objects OBJECT ${library_sources})
target_link_libraries(tunefork_objects PRIVATE tunefork_internal)

add_library(tunefork SHARED $<TARGET_OBJECTS:tunefork_objects>)
add_library(tunefork_static STATIC $<TARGET_OBJECTS:tunefork_objects>)
foreach(library tunefork tunefork_static)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE ${TUNEFORK_LINK})
endforeach()
set_target_properties(tunefork PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(tunefork_static PROPERTIES OUTPUT_NAME tunefork)
target_link_options(tunefork PRIVATE
                    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/tunefork.map")
if(NOT TUNEFORK_SANITIZE)
  target_link_options(tunefork PRIVATE "LINKER:--no-undefined")
endif()
