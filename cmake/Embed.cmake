# kiln_embed(TARGET SYMBOL FILE) gives TARGET a `const MemoryFile SYMBOL` with the name and bytes of
# FILE, and a NUL after them. The build runs this same file as a script to write the C source.

if(CMAKE_SCRIPT_MODE_FILE)
  cmake_path(GET INPUT FILENAME name)
  file(READ "${INPUT}" digits HEX)
  string(REPEAT "." 32 line)
  string(REGEX REPLACE "(${line})" "\\1\n" digits "${digits}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${digits}")
  file(WRITE "${OUTPUT}"
    "#include \"ir/support/files.h\"\n"
    "static _Alignas(16) const unsigned char bytes[] = {\n${bytes}0};\n"
    "const MemoryFile ${SYMBOL} = {\"${name}\", bytes, .size = sizeof bytes - 1};\n")
  return()
endif()

function(kiln_embed target symbol file)
  set(source ${PROJECT_BINARY_DIR}/embedded/${symbol}.c)
  add_custom_command(OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${file} -DOUTPUT=${source} -DSYMBOL=${symbol}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${file} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Embedding ${symbol}"
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
endfunction()
