# The small libraries that kiln uses, as targets named kiln::NAME.

function(kiln_find_library name header package)
  find_path(KILN_${name}_INCLUDE_DIR ${header})
  if(SKBUILD) # a wheel holds all that it needs
    set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  endif()
  find_library(KILN_${name}_LIBRARY ${name})
  if(NOT KILN_${name}_INCLUDE_DIR OR NOT KILN_${name}_LIBRARY)
    message(FATAL_ERROR "kiln needs lib${name} and ${header}: install ${package}, or run ./dev build")
  endif()
  add_library(kiln::${name} UNKNOWN IMPORTED)
  set_target_properties(kiln::${name} PROPERTIES
    IMPORTED_LOCATION ${KILN_${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${KILN_${name}_INCLUDE_DIR})
endfunction()

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

kiln_find_library(yaml yaml.h libyaml-dev)
kiln_find_library(zstd zstd.h libzstd-dev)

find_path(KILN_dlpack_INCLUDE_DIR dlpack/dlpack.h)
if(NOT KILN_dlpack_INCLUDE_DIR)
  message(FATAL_ERROR "kiln needs dlpack/dlpack.h: install libdlpack-dev, or run ./dev build")
endif()
add_library(kiln::dlpack INTERFACE IMPORTED)
target_include_directories(kiln::dlpack INTERFACE ${KILN_dlpack_INCLUDE_DIR})

if(KILN_TESTS)
  kiln_find_library(cunit CUnit/CUnit.h libcunit1-dev)
endif()
