# The copy of the runtime that goes into generated libraries. It ignores the flags of this build, so
# that it runs on any x86-64 CPU, needs only libc, and names no path. kiln_codegen has an ordinary
# copy for the JIT, with warnings and sanitizers.

file(GLOB runtime_sources CONFIGURE_DEPENDS codegen/runtime/*.c)
file(GLOB runtime_headers CONFIGURE_DEPENDS codegen/runtime/*.h)
set(runtime_header ${PROJECT_SOURCE_DIR}/include/kiln/runtime.h)
set(runtime_object ${PROJECT_BINARY_DIR}/kiln_runtime.o)

add_custom_command(OUTPUT ${runtime_object}
  COMMAND ${CMAKE_C_COMPILER} -std=c11 -O2 -march=x86-64 -mtune=generic -fPIC -fno-ident
          -fno-stack-protector -U_FORTIFY_SOURCE -I${PROJECT_SOURCE_DIR}
          -I${PROJECT_SOURCE_DIR}/include -r -nostdlib ${runtime_sources} -o ${runtime_object}
  DEPENDS ${runtime_sources} ${runtime_headers} ${runtime_header}
  COMMENT "Building the runtime of generated libraries"
  VERBATIM)

kiln_embed(kiln_codegen embedded_runtime_object ${runtime_object})
kiln_embed(kiln_codegen embedded_runtime_header ${runtime_header})
