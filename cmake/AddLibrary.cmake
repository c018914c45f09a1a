# kiln_add_library(NAME [SHARED] SOURCES FILE... [TARGETS TARGET...] [TUNING FILE...]
# [OPTIONS ARGUMENT...]) makes the library target NAME of descriptions. Users get this file with
# kiln's package, or with its source.
#
# CMake installs only targets that it links itself, and kiln's libraries come linked. So each is the
# one "object" of an ordinary target, in a language whose linker is a copy. No compiler need be
# enabled, and the language does not pass to the targets that use the library.
cmake_policy(VERSION 3.20)

foreach(kiln_type STATIC SHARED)
  set(CMAKE_KILN_CREATE_${kiln_type}_LIBRARY "<CMAKE_COMMAND> -E copy <OBJECTS> <TARGET>"
    CACHE INTERNAL "")
endforeach()
if(WIN32) # kiln names a DLL's import library after it
  set(kiln_imports "<CMAKE_COMMAND> -E copy <OBJECTS>${CMAKE_STATIC_LIBRARY_SUFFIX} <TARGET_IMPLIB>")
  set(CMAKE_KILN_CREATE_SHARED_LIBRARY "${CMAKE_KILN_CREATE_STATIC_LIBRARY}" "${kiln_imports}"
    CACHE INTERNAL "")
endif()
# Without some such flag, CMake would take it that the library has no soname.
set(CMAKE_SHARED_LIBRARY_SONAME_KILN_FLAG -soname CACHE INTERNAL "")

# Sets `compiler` to the words that run the project's C or C++ compiler for its target, and `triple`
# to what that compiles for. Without such a compiler, the toolchain's names tell.
function(kiln_ask_toolchain compiler triple)
  set(language C)
  if(NOT CMAKE_C_COMPILER_LOADED)
    set(language CXX)
  endif()
  set(words "${CMAKE_${language}_COMPILER}")
  if(CMAKE_${language}_COMPILER_TARGET AND CMAKE_${language}_COMPILER_ID MATCHES Clang)
    list(APPEND words --target=${CMAKE_${language}_COMPILER_TARGET})
  endif()
  if(CMAKE_SYSROOT)
    list(APPEND words "--sysroot=${CMAKE_SYSROOT}")
  endif()
  separate_arguments(flags UNIX_COMMAND "${CMAKE_${language}_FLAGS}")
  execute_process(COMMAND ${words} ${flags} -dumpmachine
    OUTPUT_VARIABLE machine RESULT_VARIABLE failed ERROR_QUIET OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(failed OR NOT machine)
    set(system_Linux linux-gnu)
    set(system_Android linux-android)
    set(system_Darwin apple-macos)
    set(system_Windows windows-msvc)
    string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}-${system_${CMAKE_SYSTEM_NAME}}" machine)
  endif()
  if(APPLE AND CMAKE_OSX_ARCHITECTURES)
    string(REGEX REPLACE "^[^-]+" "${CMAKE_OSX_ARCHITECTURES}" machine "${machine}")
    string(REPLACE ";" "+" machine "${machine}")
  endif()
  set(${compiler} "${words}" PARENT_SCOPE)
  set(${triple} "${machine}" PARENT_SCOPE)
endfunction()

# Makes the target of the library that kiln writes to `made`, and puts it in `folder`.
function(kiln_wrap_library name type made folder library)
  add_library(${name} ${type} "${made}" "${folder}/include/${library}.h")
  set_source_files_properties("${made}" PROPERTIES EXTERNAL_OBJECT ON)
  # The file's name is in the library, and its header is found beside it.
  set_target_properties(${name} PROPERTIES
    LINKER_LANGUAGE KILN OUTPUT_NAME ${library} PUBLIC_HEADER "${folder}/include/${library}.h"
    ARCHIVE_OUTPUT_DIRECTORY "${folder}$<0:>" LIBRARY_OUTPUT_DIRECTORY "${folder}$<0:>"
    RUNTIME_OUTPUT_DIRECTORY "${folder}$<0:>")
  if(WIN32 AND type STREQUAL SHARED)
    set_target_properties(${name} PROPERTIES PREFIX "")
  endif()
  string(TOUPPER "${CMAKE_BUILD_TYPE};${CMAKE_CONFIGURATION_TYPES}" configurations)
  foreach(configuration ${configurations})
    set_target_properties(${name} PROPERTIES ${configuration}_POSTFIX ""
      ARCHIVE_OUTPUT_DIRECTORY_${configuration} "${folder}"
      LIBRARY_OUTPUT_DIRECTORY_${configuration} "${folder}"
      RUNTIME_OUTPUT_DIRECTORY_${configuration} "${folder}")
  endforeach()
  target_include_directories(${name} SYSTEM INTERFACE "$<BUILD_INTERFACE:${folder}/include>")
  # An include directory would have to exist, even if the header were installed elsewhere.
  set(installed include)
  if(CMAKE_INSTALL_INCLUDEDIR)
    set(installed "${CMAKE_INSTALL_INCLUDEDIR}")
  endif()
  if(NOT IS_ABSOLUTE "${installed}")
    set(installed "$<INSTALL_PREFIX>/${installed}")
  endif()
  target_compile_options(${name} INTERFACE "$<INSTALL_INTERFACE:-I${installed}>")
  if(type STREQUAL STATIC AND ANDROID)
    set_property(TARGET ${name} APPEND PROPERTY INTERFACE_LINK_LIBRARIES -lm -ldl)
  elseif(type STREQUAL STATIC AND NOT WIN32 AND NOT APPLE)
    set_property(TARGET ${name} APPEND PROPERTY INTERFACE_LINK_LIBRARIES -lm -lpthread -ldl)
  endif()
endfunction()

function(kiln_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 given SHARED "" "SOURCES;TARGETS;TUNING;OPTIONS")
  if(DEFINED given_UNPARSED_ARGUMENTS OR NOT given_SOURCES)
    message(FATAL_ERROR "Expected kiln_add_library(${name} [SHARED] SOURCES FILE... "
                        "[TARGETS TARGET...] [TUNING FILE...] [OPTIONS ARGUMENT...])")
  endif()
  string(MAKE_C_IDENTIFIER ${name} library)
  # From the top, this path has no character that Make or Ninja could misread in a depfile.
  set(folder "${CMAKE_BINARY_DIR}/${name}.kiln")
  set(made "${folder}/made")
  set(sources "")
  foreach(source IN LISTS given_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    list(APPEND sources "${source}")
  endforeach()
  list(TRANSFORM given_TARGETS PREPEND --target=)
  set(tunings "")
  foreach(tuning IN LISTS given_TUNING)
    cmake_path(ABSOLUTE_PATH tuning NORMALIZE)
    list(APPEND tunings "${tuning}")
  endforeach()
  list(TRANSFORM tunings PREPEND --tuning= OUTPUT_VARIABLE tuning_options)
  kiln_ask_toolchain(compiler triple)
  set(linking "")
  if(given_SHARED)
    set(kind shared)
    set(code lib${library}${CMAKE_SHARED_LIBRARY_SUFFIX})
    if(WIN32)
      set(code ${library}.dll)
    endif()
    if(CMAKE_CROSSCOMPILING AND compiler)
      list(JOIN compiler " " command)
      set(linking "${CMAKE_COMMAND}" -E env "CC=${command} ${CMAKE_SHARED_LINKER_FLAGS}")
    endif()
  else()
    set(kind static)
    set(code lib${library}.a)
    if(triple MATCHES msvc)
      set(code ${library}.lib)
    endif()
  endif()

  # For Make, CMake adds each depfile to all those before it, so an include that has been deleted
  # would cause a rebuild every time.
  set(old_inputs "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.dir/compiler_depend.internal")

  set(descriptions ${library}.h ${library}.manifest.json)
  list(TRANSFORM descriptions PREPEND "${made}/" OUTPUT_VARIABLE originals)
  list(TRANSFORM descriptions PREPEND "${folder}/" OUTPUT_VARIABLE copies)
  add_custom_command(OUTPUT "${made}/${code}" ${originals} ${copies}
    COMMAND ${linking} $<TARGET_FILE:kiln::kiln> build ${sources} -o "${made}" --name=${library}
            --emit=${kind} "--triple=${triple}"
            ${given_TARGETS} ${tuning_options} ${given_OPTIONS} --cmake-depfile "${made}/${library}.d"
    COMMAND "${CMAKE_COMMAND}" -E copy ${originals} "${folder}"
    COMMAND "${CMAKE_COMMAND}" -E touch ${copies}
    COMMAND "${CMAKE_COMMAND}" -E rm -f "${old_inputs}"
    DEPENDS kiln::kiln ${sources} ${tunings}
    DEPFILE "${made}/${library}.d"
    COMMENT "Building kiln library ${name}"
    VERBATIM)
  # Most edits leave the header as it was, and should not recompile the files that include it.
  add_custom_command(OUTPUT "${folder}/include/${library}.h"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different
            "${made}/${library}.h" "${folder}/include/${library}.h"
    DEPENDS "${made}/${library}.h"
    COMMENT ""
    VERBATIM)
  file(MAKE_DIRECTORY "${folder}/include")
  # A shared library looks beside itself for its file of weights, if it has one.
  if(given_SHARED)
    file(CREATE_LINK "made/${library}.weights" "${folder}/${library}.weights" SYMBOLIC)
  endif()

  string(TOUPPER ${kind} type)
  kiln_wrap_library(${name} ${type} "${made}/${code}" "${folder}" ${library})
  add_custom_target(${name}_kiln)
  add_dependencies(${name}_kiln ${name})
endfunction()
