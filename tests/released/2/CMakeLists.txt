# Uses each argument of kiln_add_library, and copies the files that a project may install.
cmake_minimum_required(VERSION 3.20)
project(old NONE)
find_package(kiln REQUIRED)
set_property(GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS TRUE)

kiln_add_library(plain SOURCES small.yaml TARGETS x86-64)
kiln_add_library(old-ops SHARED SOURCES small.yaml TARGETS x86-64 sm_80 TUNING stored/ops.tuning
  OPTIONS --math fast)

add_custom_target(copies ALL
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE_DIR:plain>/libplain.a
          $<TARGET_FILE:old-ops> $<TARGET_FILE_DIR:old-ops>/old_ops.h
          $<TARGET_FILE_DIR:old-ops>/old_ops.manifest.json .)
add_dependencies(copies plain_kiln old-ops_kiln)
