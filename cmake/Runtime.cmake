# The copies of the runtime that go into generated libraries. They ignore the flags of this build, so
# that they run on any x86-64 CPU, need only libc, and name no path. kiln_codegen has an ordinary
# copy for the JIT, with warnings and sanitizers.

if(KILN_SANITIZE_THREADS) # whatever links a generated library then needs the flag too
  set(runtime_sanitizer -fsanitize=thread -g)
endif()

file(GLOB_RECURSE runtime_headers CONFIGURE_DEPENDS codegen/runtime/*.h)
set(runtime_header ${PROJECT_SOURCE_DIR}/include/kiln/runtime.h)

# Embeds the C files of FOLDER as the one object kiln_NAME.o.
function(kiln_runtime_object name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  set(object ${PROJECT_BINARY_DIR}/kiln_${name}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${CMAKE_C_COMPILER} -std=c11 -O2 -march=x86-64 -mtune=generic -mno-mmx -fPIC
            -fno-ident -fno-stack-protector -U_FORTIFY_SOURCE -I${PROJECT_SOURCE_DIR}
            -I${PROJECT_SOURCE_DIR}/include -idirafter ${KILN_dlpack_INCLUDE_DIR}
            ${runtime_sanitizer} -r -nostdlib ${sources} -o ${object}
    DEPENDS ${sources} ${runtime_headers} ${runtime_header}
    COMMENT "Building kiln_${name}.o for generated libraries"
    VERBATIM)
  kiln_embed(kiln_codegen embedded_${name}_object ${object})
endfunction()

kiln_runtime_object(runtime codegen/runtime)
kiln_runtime_object(cuda_runtime codegen/runtime/cuda)
kiln_embed(kiln_codegen embedded_runtime_header ${runtime_header})
