// Consts in a body. A record's members are its attributes and subscripts, and a list is a tuple.
#ifndef KILN_FRONTENDS_LANG_RECORDS_H
#define KILN_FRONTENDS_LANG_RECORDS_H

#include "frontends/lang/scope.h"
#include "frontends/record.h"

Object object_of_const(Scope *scope, const char *name, const Array *data);
Object object_of_record(Scope *scope, const Record *record);

// The key may be several, with dots between them.
Object record_member(Scope *scope, const Record *record, const char *key, Position position);

#endif
