# LLVM's C API as the target kiln::llvm. Set KILN_LLVM_CONFIG to choose among installations.
include(CheckCSourceCompiles)

# Without this, CMake would take a bare name from the command line for a relative path.
if(KILN_LLVM_CONFIG)
  set(KILN_LLVM_CONFIG ${KILN_LLVM_CONFIG} CACHE STRING "The llvm-config of LLVM 19 to 22" FORCE)
endif()
find_program(KILN_LLVM_CONFIG
  NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config-22 llvm-config
  DOC "The llvm-config of LLVM 19 to 22")
if(NOT KILN_LLVM_CONFIG)
  message(FATAL_ERROR "kiln needs LLVM 19 to 22: install llvm-19-dev, or run ./dev build")
endif()

# Sets `result` to the words that llvm-config prints, or to nothing if it fails.
function(kiln_ask_llvm result)
  execute_process(COMMAND ${KILN_LLVM_CONFIG} ${ARGN}
    OUTPUT_VARIABLE words RESULT_VARIABLE failed ERROR_QUIET OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(failed)
    set(words "")
  endif()
  separate_arguments(words UNIX_COMMAND "${words}")
  set(${result} ${words} PARENT_SCOPE)
endfunction()

# Sets `result` to what links the components statically, or to nothing if that does not work.
function(kiln_static_llvm result)
  set(${result} "" PARENT_SCOPE)
  kiln_ask_llvm(archives --link-static --libfiles ${ARGN})
  kiln_ask_llvm(system --link-static --system-libs ${ARGN})
  if(NOT archives)
    return()
  endif()
  # llvm-config lists these two, but only components that kiln leaves out use them.
  list(FILTER system EXCLUDE REGEX "z3|xml2")
  list(TRANSFORM system REPLACE "^-lzstd$" "${KILN_zstd_LIBRARY}")
  # Relocating LLVM and loading the C++ library would be a quarter of the start-up time.
  set(fast_start -no-pie -l:libstdc++.a)
  set(plain -lstdc++)
  set(CMAKE_REQUIRED_QUIET ON)
  foreach(way fast_start plain)
    set(CMAKE_REQUIRED_LIBRARIES ${archives} ${${way}} ${system})
    check_c_source_compiles(
      "void *LLVMContextCreate(void); int main(void) { return !LLVMContextCreate(); }"
      KILN_LLVM_LINKS_${way})
    if(KILN_LLVM_LINKS_${way})
      set(${result} ${CMAKE_REQUIRED_LIBRARIES} PARENT_SCOPE)
      return()
    endif()
    unset(KILN_LLVM_LINKS_${way} CACHE) # so that installing what was missing takes effect
  endforeach()
  message(NOTICE "LLVM's static libraries do not link, so kiln will need its shared one. "
                 "They need libstdc++ and zlib: install g++ and zlib1g-dev, or run ./dev build")
endfunction()

function(kiln_import_llvm)
  kiln_ask_llvm(version --version)
  if(NOT version MATCHES "^(19|20|21|22)\\.")
    message(FATAL_ERROR "kiln needs LLVM 19 to 22, but ${KILN_LLVM_CONFIG} is version ${version}: "
                        "install llvm-19-dev and pass -DKILN_LLVM_CONFIG=llvm-config-19")
  endif()
  set(linkage static)
  if(KILN_STATIC_LLVM)
    kiln_static_llvm(libraries ${ARGN})
  endif()
  if(NOT libraries)
    set(linkage shared)
    kiln_ask_llvm(libraries --link-shared --libfiles ${ARGN})
  endif()
  if(NOT libraries)
    message(FATAL_ERROR "LLVM ${version} has no libraries that link: install llvm-19-dev")
  endif()
  message(STATUS "Using LLVM ${version}, ${linkage}")

  kiln_ask_llvm(headers --includedir)
  add_library(kiln::llvm INTERFACE IMPORTED)
  target_include_directories(kiln::llvm INTERFACE ${headers})
  if(-no-pie IN_LIST libraries)
    list(REMOVE_ITEM libraries -no-pie)
    target_link_options(kiln::llvm INTERFACE
      $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>)
  endif()
  target_link_libraries(kiln::llvm INTERFACE ${libraries})
endfunction()

kiln_import_llvm(x86 aarch64 nvptx passes orcjit linker irreader bitwriter)
