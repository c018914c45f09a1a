# NAME_test.py is the CTest test NAME, if some python3 has NumPy. Those that also have PyTorch run
# its tests too.

foreach(candidate python3 /usr/bin/python3)
  if(NOT KILN_PYTHON)
    execute_process(COMMAND ${candidate} -c "import numpy, sys; print(sys.executable, end='')"
      OUTPUT_VARIABLE found ERROR_QUIET)
    set(KILN_PYTHON "${found}" CACHE FILEPATH "A Python with NumPy, for the tests" FORCE)
  endif()
endforeach()
if(NOT KILN_PYTHON)
  message(NOTICE "No python3 has NumPy, so the manifest and the Python module are not tested")
  return()
endif()
if(KILN_SANITIZE_THREADS) # a Python without the sanitizer cannot load a library that has it
  return()
endif()

file(GLOB scripts CONFIGURE_DEPENDS *_test.py)
if(NOT TARGET kiln_python)
  list(FILTER scripts EXCLUDE REGEX "/package_[a-z]+_test.py$")
endif()
foreach(script ${scripts})
  cmake_path(GET script STEM name)
  string(REGEX REPLACE "_test$" "" name ${name})
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E env KILN=$<TARGET_FILE:kiln>
    PYTHONPATH=${PROJECT_BINARY_DIR}/python LD_LIBRARY_PATH=$<TARGET_FILE_DIR:kiln_stand_in> ${KILN_PYTHON} -B ${script})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endforeach()
