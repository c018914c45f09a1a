# The public headers as kiln::headers, and the C API as kiln::libkiln. All else in the library is
# hidden, a static LLVM included, so it can share a process with another LLVM.

add_library(kiln_headers INTERFACE)
add_library(kiln::headers ALIAS kiln_headers)
set_target_properties(kiln_headers PROPERTIES EXPORT_NAME headers)
target_include_directories(kiln_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

file(GLOB sources CONFIGURE_DEPENDS driver/api/*.c)
set(exports ${PROJECT_SOURCE_DIR}/driver/api/libkiln.map)
add_library(libkiln SHARED ${sources})
add_library(kiln::libkiln ALIAS libkiln)
target_link_libraries(libkiln PUBLIC kiln_headers PRIVATE kiln_driver)
# The soname follows the API, not the release.
set_target_properties(libkiln PROPERTIES
  OUTPUT_NAME kiln SOVERSION 1 VERSION 1.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${exports})
if(SKBUILD) # a wheel has no links, so each name would be a copy
  set_property(TARGET libkiln PROPERTY VERSION)
  set(kiln_name_link NAMELINK_SKIP)
endif()
# LLVM cannot be started twice without leaking, so `dlclose` leaves the library loaded.
target_link_options(libkiln PRIVATE "LINKER:--version-script=${exports}" LINKER:-z,nodelete)
if(NOT KILN_SANITIZE AND NOT KILN_FUZZ)
  target_link_options(libkiln PRIVATE LINKER:--no-undefined)
endif()
