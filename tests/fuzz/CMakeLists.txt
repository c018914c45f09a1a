# With KILN_FUZZ, NAME_fuzzer.c is a libFuzzer program, which `./dev fuzz NAME` builds and runs.
# It mutates text, unless there is a NAME_mutator.c.
# Other builds only compile the sources, so that they stay in step with the compiler.

file(GLOB mains CONFIGURE_DEPENDS *_fuzzer.c)
foreach(main ${mains})
  cmake_path(GET main STEM program)
  string(REPLACE _fuzzer.c _mutator.c mutator ${main})
  if(NOT EXISTS ${mutator})
    set(mutator mutator.c)
  endif()
  if(KILN_FUZZ)
    add_executable(${program} ${main} fuzzer.c ${mutator})
    target_link_options(${program} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${program} OBJECT ${main} fuzzer.c ${mutator})
  endif()
  target_link_libraries(${program} PRIVATE kiln_driver)
endforeach()

add_executable(onnx_seeds onnx_seeds.c ../onnx/notation.c)
target_link_libraries(onnx_seeds PRIVATE kiln_frontends)
add_dependencies(onnx_fuzzer onnx_seeds)
