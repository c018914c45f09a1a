# NAME_test.c, or a folder NAME/ that holds NAME_test.c and more C files, is the program
# build/tests/NAME_test and the CTest test NAME.

# The compiler with which tests build programs of their own, and what tests find in the environment.
set(compiler ${CMAKE_C_COMPILER})
if(KILN_SANITIZE_THREADS)
  set(compiler ${CMAKE_CURRENT_BINARY_DIR}/sanitizing-cc)
  file(GENERATE OUTPUT ${compiler}
    CONTENT "#!/bin/sh\nexec '${CMAKE_C_COMPILER}' -fsanitize=thread -DKILN_SANITIZE_THREADS \"$@\"\n"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  set(environment CC=${compiler}
    "TSAN_OPTIONS=suppressions='${CMAKE_CURRENT_SOURCE_DIR}/support/not_races.txt'")
endif()

file(GLOB sources CONFIGURE_DEPENDS support/*.c)
add_library(kiln_test_support STATIC ${sources})
target_link_libraries(kiln_test_support PUBLIC kiln_driver kiln::cunit)
target_compile_definitions(kiln_test_support PRIVATE
  KILN_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  KILN_BINARY_DIR="${PROJECT_BINARY_DIR}"
  KILN_C_COMPILER="${compiler}")

file(GLOB mains CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.c */*_test.c)
if(NOT KILN_INSTALL)
  list(REMOVE_ITEM mains package_test.c)
endif()
foreach(main ${mains})
  cmake_path(GET main STEM program)
  cmake_path(GET main PARENT_PATH folder)
  set(sources ${main})
  if(folder)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  endif()
  add_executable(${program} ${sources})
  target_link_libraries(${program} PRIVATE kiln_test_support)
  add_dependencies(${program} kiln)
  string(REGEX REPLACE "_test$" "" name ${program})
  add_test(NAME ${name} COMMAND ${program})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
endforeach()

# The longest test starts first, also once CTest knows the others' seconds.
set_tests_properties(random PROPERTIES COST 1000)
if(KILN_SANITIZE_THREADS)
  set_tests_properties(random PROPERTIES TIMEOUT 1800)
endif()

if(KILN_INSTALL)
  add_dependencies(package_test kiln_installed)
  target_compile_definitions(package_test PRIVATE
    CMAKE_PROGRAM="${CMAKE_COMMAND}" CPACK_PROGRAM="${CMAKE_CPACK_COMMAND}"
    CMAKE_GENERATOR="${CMAKE_GENERATOR}" LLVM_CONFIG="${KILN_LLVM_CONFIG}"
    KILN_BUILD_FOLDER="${PROJECT_BINARY_DIR}" LIBRARY_FOLDER="${CMAKE_INSTALL_LIBDIR}")
endif()

# Tests compile these themselves. The target only tells clang-tidy and editors how.
file(GLOB sources CONFIGURE_DEPENDS programs/*.c)
add_library(kiln_test_programs OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(kiln_test_programs PRIVATE kiln_driver)

add_subdirectory(accuracy)
add_subdirectory(api)
add_subdirectory(bench)
add_subdirectory(cuda)
add_subdirectory(fuzz)
add_subdirectory(python)
add_subdirectory(released)
add_subdirectory(docs) # after python, which finds KILN_PYTHON
