add_subdirectory(ptx)

# The stand-in for NVIDIA's driver, build/tests/cuda/libcuda.so.1.
file(GLOB sources CONFIGURE_DEPENDS driver/*.c)
add_library(kiln_stand_in SHARED ${sources})
set_target_properties(kiln_stand_in PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET hidden)
target_compile_definitions(kiln_stand_in INTERFACE STAND_IN_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(kiln_stand_in PRIVATE Threads::Threads)
if(KILN_SANITIZE)
  # Programs without sanitizers load it too, so it has its own copy of the emulator.
  target_sources(kiln_stand_in PRIVATE $<TARGET_PROPERTY:kiln_ptx,SOURCES>)
  target_compile_options(kiln_stand_in PRIVATE
    $<TARGET_PROPERTY:kiln_ptx,COMPILE_OPTIONS> -fno-sanitize=all)
  target_link_options(kiln_stand_in PRIVATE -fno-sanitize=all)
  target_include_directories(kiln_stand_in PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(kiln_stand_in PRIVATE m)
else()
  target_link_libraries(kiln_stand_in PRIVATE kiln_ptx)
endif()

find_path(KILN_CUDA_INCLUDE_DIR cuda.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(KILN_CUDA_INCLUDE_DIR)
  target_include_directories(kiln_stand_in SYSTEM PRIVATE ${KILN_CUDA_INCLUDE_DIR})
  target_compile_definitions(kiln_stand_in PRIVATE HAS_CUDA_HEADER)
endif()

foreach(program dlpack_test gpu_library_test launcher_test rank_test random_test signatures_test)
  target_link_libraries(${program} PRIVATE kiln_stand_in)
endforeach()
foreach(program gpu_tuning_test llm_test)
  target_compile_definitions(${program} PRIVATE STAND_IN_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
  add_dependencies(${program} kiln_stand_in)
endforeach()
