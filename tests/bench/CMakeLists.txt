# Benchmarks are built only on request: cmake --build build --target bench-dispatch

set(library ${CMAKE_CURRENT_BINARY_DIR}/libdispatch.a)
add_custom_command(OUTPUT ${library}
  COMMAND kiln build ${CMAKE_CURRENT_SOURCE_DIR}/dispatch.yaml -o ${CMAKE_CURRENT_BINARY_DIR}
          --no-cache
  DEPENDS kiln dispatch.yaml VERBATIM)
add_executable(dispatch EXCLUDE_FROM_ALL dispatch.c ${library})
target_include_directories(dispatch PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(dispatch PRIVATE ${library} m Threads::Threads)
add_custom_target(bench-dispatch COMMAND dispatch USES_TERMINAL)

# The scripts compile these themselves. The target only tells clang-tidy and editors how.
add_library(kiln_bench_peers OBJECT EXCLUDE_FROM_ALL blas.c kernels/plain.c limits.c loops.c repeat.c)
target_include_directories(kiln_bench_peers PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(kiln_bench_peers PRIVATE -fopenmp -Wno-missing-prototypes -Wno-vla)

set(jit_cache ${CMAKE_CURRENT_BINARY_DIR}/jit-cache)
add_executable(jit EXCLUDE_FROM_ALL jit.c)
target_link_libraries(jit PRIVATE kiln::libkiln)
add_custom_target(bench-jit
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${jit_cache}
  COMMAND ${CMAKE_COMMAND} -E env KILN_CACHE_DIR=${jit_cache}
          $<TARGET_FILE:jit> ${PROJECT_SOURCE_DIR}/examples/nn.yaml
  USES_TERMINAL VERBATIM)
