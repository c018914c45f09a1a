# What `cmake --install` and CPack put in place. No file names the prefix, so it can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kiln)
set_target_properties(kiln libkiln PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON) # for a shared LLVM
install(TARGETS kiln libkiln kiln_headers EXPORT kiln-targets LIBRARY ${kiln_name_link}
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/kiln TYPE INCLUDE)
install(FILES docs/description.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/kiln)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

install(EXPORT kiln-targets NAMESPACE kiln:: DESTINATION ${package_folder})
write_basic_package_version_file(kiln-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/kiln-config.cmake cmake/AddLibrary.cmake
  ${PROJECT_BINARY_DIR}/kiln-config-version.cmake DESTINATION ${package_folder})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
  OUTPUT_VARIABLE pkgconfig_to_prefix)
foreach(folder BINDIR LIBDIR INCLUDEDIR)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_${folder} BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
    OUTPUT_VARIABLE prefix_to_${folder})
endforeach()
configure_file(cmake/kiln.pc.in kiln.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kiln.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

add_custom_command(OUTPUT kiln.1
  COMMAND ${CMAKE_COMMAND} -DKILN=$<TARGET_FILE:kiln> -DVERSION=${PROJECT_VERSION} -DOUTPUT=kiln.1
          -P ${PROJECT_SOURCE_DIR}/cmake/ManPage.cmake
  DEPENDS kiln cmake/ManPage.cmake cmake/kiln.1.in
  VERBATIM)
install(FILES ${PROJECT_BINARY_DIR}/kiln.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

# All that is installed, without the tests.
add_custom_target(kiln_installed ALL DEPENDS kiln.1 libkiln)

if(kiln_is_top_level)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_SOURCE_GENERATOR "")
  set(CPACK_PACKAGE_FILE_NAME kiln-${PROJECT_VERSION}-linux-${kiln_architecture})
  set(CPACK_PACKAGE_CONTACT "The kiln authors" CACHE STRING "The maintainer that packages name")
  set(CPACK_PACKAGE_DESCRIPTION
    "kiln turns operations that are described in YAML into vectorised, threaded\n\
libraries for x86-64, Arm and NVIDIA GPUs. This package has the program, libkiln,\n\
the headers and the CMake package.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_VERBATIM_VARIABLES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | c-compiler, libc6-dev") # to link shared libraries
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS libcurl4) # for a shared cache
  include(CPack)
endif()
