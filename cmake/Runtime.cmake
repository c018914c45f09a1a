# The copies of the runtime that go into generated libraries, one for each architecture and system.
# They ignore the flags of this build, so that they run on any CPU, need only the C library, and name
# no path. They include no header of a system, so Clang alone can make them all. kiln_runtime is an
# ordinary copy for the JIT, with warnings and sanitizers.

find_program(KILN_CLANG NAMES clang-19 clang-20 clang-21 clang-22 clang
  DOC "Compiles the runtime for other architectures and systems")
if(NOT KILN_CLANG)
  message(NOTICE "Without Clang, kiln will build libraries only for this machine's triple: "
                 "install clang-19, or run ./dev build")
endif()

if(KILN_SANITIZE_THREADS) # whatever links a generated library then needs the flag too
  set(runtime_sanitizer -fsanitize=thread -g)
endif()

set(runtime_folder ${PROJECT_BINARY_DIR}/runtimes)
set(runtime_header ${PROJECT_SOURCE_DIR}/include/kiln/runtime.h)
file(GLOB_RECURSE runtime_headers CONFIGURE_DEPENDS runtime/*.h)
file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS runtime/*.c)
file(GLOB cuda_runtime_sources CONFIGURE_DEPENDS runtime/cuda/*.c)
list(REMOVE_ITEM runtime_sources ${cuda_runtime_sources})
configure_file(${KILN_dlpack_INCLUDE_DIR}/dlpack/dlpack.h ${runtime_folder}/dlpack/dlpack.h COPYONLY)

# Each is one translation unit, since only ELF has a partial link.
foreach(name runtime cuda_runtime)
  list(TRANSFORM ${name}_sources REPLACE "^.*/runtime/(.+)$" "#include \"runtime/\\1\"\n"
    OUTPUT_VARIABLE lines)
  string(JOIN "" lines ${lines})
  file(CONFIGURE OUTPUT ${runtime_folder}/kiln_${name}.c CONTENT "${lines}" @ONLY)
endforeach()

# Embeds each of the NAMES as embedded_NAME_PLATFORM.
function(kiln_runtimes platform triple extension names)
  set(compiler ${KILN_CLANG} --target=${triple} -nostdlibinc -fno-addrsig)
  if(platform STREQUAL "${kiln_architecture}_linux")
    set(compiler ${CMAKE_C_COMPILER} ${runtime_sanitizer})
  endif()
  file(MAKE_DIRECTORY ${runtime_folder}/${platform})
  foreach(name ${names})
    set(object ${runtime_folder}/${platform}/kiln_${name}.${extension})
    set(command ${compiler} -std=c11 -O2 -ffreestanding -fbuiltin -fasynchronous-unwind-tables
      -fno-ident -fno-stack-protector -U_FORTIFY_SOURCE ${ARGN} -I${PROJECT_SOURCE_DIR}
      -I${PROJECT_SOURCE_DIR}/include -I${runtime_folder} -c kiln_${name}.c -o ${object})
    if(command MATCHES "^KILN_CLANG-NOTFOUND")
      set(command ${CMAKE_COMMAND} -E touch ${object})
    endif()
    add_custom_command(OUTPUT ${object} COMMAND ${command}
      WORKING_DIRECTORY ${runtime_folder}
      DEPENDS ${runtime_folder}/kiln_${name}.c ${${name}_sources} ${runtime_headers} ${runtime_header}
      COMMENT "Building kiln_${name}.${extension} for ${triple}"
      VERBATIM)
    kiln_embed(kiln_codegen embedded_${name}_${platform} ${object})
  endforeach()
endfunction()

set(both runtime cuda_runtime)
set(x86 -march=x86-64 -mtune=generic -mno-mmx)
kiln_runtimes(x86_64_linux x86_64-linux-gnu o "${both}" -fPIC ${x86})
# Android has the same copy. It reserves x18.
kiln_runtimes(aarch64_linux aarch64-linux-gnu o "${both}" -fPIC -march=armv8-a -ffixed-x18
  -mno-outline-atomics)
kiln_runtimes(x86_64_mingw x86_64-w64-windows-gnu o "${both}" ${x86})
kiln_runtimes(x86_64_msvc x86_64-pc-windows-msvc obj "${both}" ${x86} -mno-incremental-linker-compatible)
kiln_runtimes(x86_64_macos x86_64-apple-macos11 o runtime ${x86})
kiln_runtimes(aarch64_macos arm64-apple-macos11 o runtime)
kiln_embed(kiln_codegen embedded_runtime_header ${runtime_header})
