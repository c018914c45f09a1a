# How all of kiln is compiled and linked.
include(CheckLinkerFlag)

set(kiln_architecture ${CMAKE_SYSTEM_PROCESSOR})
if(NOT "${kiln_architecture}-${CMAKE_SYSTEM_NAME}" MATCHES "^(x86_64|aarch64)-Linux$")
  message(FATAL_ERROR "kiln runs on Linux, on x86_64 or aarch64. To build libraries for "
                      "${kiln_architecture} ${CMAKE_SYSTEM_NAME}, install it and use find_package")
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_definitions(_POSIX_C_SOURCE=200809L)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wold-style-definition -Wvla -Wundef -Wwrite-strings -Wformat-security
                    -Wimplicit-fallthrough -Wredundant-decls -Wconversion -Wno-sign-conversion)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wduplicated-cond -Wlogical-op)
else()
  add_compile_options(-Wno-string-conversion) # for assert(!"reason")
  add_compile_options(-Wno-enum-float-conversion) # constants are enums, and estimates are doubles
endif()
if(KILN_WERROR)
  add_compile_options(-Werror)
endif()

# The interpreter defines the right answer, so the C compiler may not fuse its arithmetic.
add_compile_options(-ffp-contract=off)

# GCC 12 may pass a pair of integers through an MMX register and never release it. Every long double
# on that thread is then NaN.
if(kiln_architecture STREQUAL x86_64)
  add_compile_options(-mno-mmx)
endif()

add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)

# The cache tells builds of kiln apart by this hash.
add_link_options(LINKER:--build-id=sha1)

if(KILN_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(KILN_SANITIZE OR KILN_FUZZ)
  add_compile_definitions(KILN_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(KILN_SANITIZE_THREADS)
  add_compile_definitions(KILN_SANITIZE_THREADS)
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()

# With static LLVM, linking is most of a rebuild.
if(NOT CMAKE_EXE_LINKER_FLAGS MATCHES "-fuse-ld")
  foreach(linker lld gold)
    check_linker_flag(C -fuse-ld=${linker} KILN_HAS_${linker})
    if(KILN_HAS_${linker})
      add_link_options(-fuse-ld=${linker})
      break()
    endif()
  endforeach()
endif()
