set(TUNEFORK_GENERATED ${PROJECT_BINARY_DIR}/generated)

# Writes `<list>.inc` with a line `ENTRY(name)` for each file `<prefix><name>.c`, so that adding a
# command or a searcher costs one file.
function(tunefork_list_files list prefix)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${prefix}*.c)
  set(lines "")
  foreach(file IN LISTS files)
    string(REPLACE "${PROJECT_SOURCE_DIR}/${prefix}" "" name "${file}")
    get_filename_component(name ${name} NAME_WE)
    string(APPEND lines "ENTRY(${name})\n")
  endforeach()
  file(CONFIGURE OUTPUT ${TUNEFORK_GENERATED}/${list}.inc CONTENT "${lines}")
endfunction()

# Writes `<file name>.inc`, the bytes of a text file and a final zero as an array initialiser.
function(tunefork_embed path)
  get_filename_component(name ${path} NAME)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  file(CONFIGURE OUTPUT ${TUNEFORK_GENERATED}/${name}.inc CONTENT "${bytes}0\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endfunction()
