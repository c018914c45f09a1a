# What it takes to follow the manual: a model to read, a GPU to run on, and perhaps a Python.
target_sources(docs_test PRIVATE ../onnx/notation.c)
target_compile_definitions(docs_test PRIVATE
  KILN_BUILD_FOLDER="${PROJECT_BINARY_DIR}" PYTHON_WITH_NUMPY="${KILN_PYTHON}")
add_dependencies(docs_test kiln_stand_in libkiln)
