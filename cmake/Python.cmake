# The Python package. A wheel has it with all that kiln installs inside it. Any other build that finds
# Python's headers has it in python/, as links, for the tests.
if(SKBUILD)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.SABIModule)
else()
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
endif()
# A Python without a sanitizer cannot load a library that has one.
if(NOT Python_FOUND OR KILN_SANITIZE OR KILN_SANITIZE_THREADS OR KILN_FUZZ)
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/kiln)
file(GLOB sources CONFIGURE_DEPENDS python/native/*.c)
add_library(kiln_python MODULE ${sources})
target_include_directories(kiln_python PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(kiln_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_compile_definitions(kiln_python PRIVATE Py_LIMITED_API=0x030a0000)
target_link_libraries(kiln_python PRIVATE kiln::headers kiln::dlpack)
set_target_properties(kiln_python PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${package})
add_dependencies(kiln_python kiln libkiln)

if(SKBUILD)
  install(TARGETS kiln_python DESTINATION .)
  return()
endif()
file(MAKE_DIRECTORY ${package}/bin ${package}/lib)
file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/kiln python/kiln/*)
foreach(part ${parts})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/kiln/${part} ${package}/${part} SYMBOLIC)
endforeach()
file(CREATE_LINK ../../../kiln ${package}/bin/kiln SYMBOLIC)
file(CREATE_LINK ../../../libkiln.so.1 ${package}/lib/libkiln.so.1 SYMBOLIC)
