// Reads the text that `unit_print` writes.
#ifndef KILN_IR_TEXT_TEXT_H
#define KILN_IR_TEXT_TEXT_H

#include "ir/unit.h"

// Whether the first word of the text, after any comments, says that it is IR.
bool text_is_ir(const Source *source);

// A verified unit in a context of its own, whose nodes have their positions in `source`. Fails at
// the first mistake, so call it under `diagnostics_try`.
Unit *unit_parse(const Source *source, Diagnostics *diagnostics);

// The same in a context that exists, whose facts become the new unit's. `data` has the arrays of
// consts whose elements the text leaves out, by name.
Unit *unit_parse_in(Ir *ir, const Source *source, const Map *data);

// The function that derives a const.
Unit *formula_parse(const char *formula, Diagnostics *diagnostics);

#endif
