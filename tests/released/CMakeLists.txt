# What released_test runs, besides kiln: the list of today's names, and each release's client.

add_executable(kiln_names ${PROJECT_SOURCE_DIR}/tests/programs/names.c)
target_link_libraries(kiln_names PRIVATE kiln_driver)

file(GLOB clients CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */client.c)
foreach(client ${clients})
  cmake_path(GET client PARENT_PATH number)
  add_executable(client_${number} ${client})
  target_include_directories(client_${number} BEFORE PRIVATE ${number}/stored)
  target_link_libraries(client_${number} PRIVATE kiln::libkiln)
  target_compile_options(client_${number} PRIVATE -w) # it cannot be mended for a later compiler
  add_dependencies(released_test client_${number})
endforeach()

add_dependencies(released_test kiln_names)
target_link_libraries(released_test PRIVATE kiln_stand_in)
target_compile_definitions(released_test PRIVATE
  PROGRAM_FOLDER="${CMAKE_CURRENT_BINARY_DIR}" LIBKILN="$<TARGET_FILE:libkiln>"
  CMAKE_PROGRAM="${CMAKE_COMMAND}" CMAKE_GENERATOR="${CMAKE_GENERATOR}")
