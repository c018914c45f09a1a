# What the tests of libkiln and of plugins link and run.

add_executable(kiln_client ${PROJECT_SOURCE_DIR}/examples/embedding/client.c)
target_link_libraries(kiln_client PRIVATE kiln::libkiln)

add_executable(kiln_neighbour ${PROJECT_SOURCE_DIR}/tests/programs/neighbour.c)
target_link_libraries(kiln_neighbour PRIVATE kiln::headers ${CMAKE_DL_LIBS})

kiln_ask_llvm(llvm_folder --libdir)
target_compile_definitions(api_test PRIVATE
  LIBKILN="$<TARGET_FILE:libkiln>"
  CLIENT="$<TARGET_FILE:kiln_client>"
  NEIGHBOUR="$<TARGET_FILE:kiln_neighbour>"
  SHARED_LLVM="${llvm_folder}/libLLVM.so")
add_dependencies(api_test kiln_client kiln_neighbour)

add_library(kiln_requests STATIC requests.c)
target_link_libraries(kiln_requests PUBLIC kiln_test_support kiln::libkiln)
foreach(program api_test jit_test plugin_test text_pass_test)
  target_link_libraries(${program} PRIVATE kiln_requests)
endforeach()
target_link_libraries(jit_test PRIVATE kiln_stand_in)
