// Words of the form @FILE, which stand for the words in that file.
#ifndef KILN_DRIVER_CLI_RESPONSE_H
#define KILN_DRIVER_CLI_RESPONSE_H

#include "driver/names.h"

// The words with each @FILE before any `--` replaced. Stores the paths of the files.
Names expand_response_files(Names words, Names *files, Diagnostics *diagnostics);

#endif
