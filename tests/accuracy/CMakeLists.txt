# `./dev accuracy` builds and runs this. It needs AVX2 and glibc 2.35, and takes too long for CTest.

add_executable(sweep EXCLUDE_FROM_ALL functions.c sweep.c)
target_include_directories(sweep PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(sweep PRIVATE -O3 -mavx2 -fno-math-errno -fno-trapping-math -Wno-redundant-decls)
target_link_libraries(sweep PRIVATE kiln::libkiln m)
