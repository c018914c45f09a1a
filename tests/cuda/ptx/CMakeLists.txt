# The PTX emulator. It has its own copy of the containers, so that it can go into a shared library.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(container arena list map memory staging linux/calls)
  list(APPEND sources ${PROJECT_SOURCE_DIR}/ir/support/${container}.c)
endforeach()
add_library(kiln_ptx STATIC ${sources})
set_target_properties(kiln_ptx PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(kiln_ptx PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(kiln_ptx PUBLIC m)

# Whole test suites run through it, so it is optimised in every kind of build. It runs only where it
# is built, and that machine's vectors suit its loops over lanes.
target_compile_options(kiln_ptx PRIVATE -O3 $<$<NOT:$<BOOL:${CMAKE_CROSSCOMPILING}>>:-march=native>)

target_link_libraries(ptx_test PRIVATE kiln_ptx)
