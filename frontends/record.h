// A tree of named constants: the tensors of a checkpoint by the parts of their names, or a JSON
// file.
#ifndef KILN_FRONTENDS_RECORD_H
#define KILN_FRONTENDS_RECORD_H

#include "ir/array.h"
#include "ir/support/map.h"

typedef struct Record Record;

struct Record {
  const char *key;  // in its parent
  const char *path; // as a body spells it
  // A leaf has at most one of these, and none for null.
  const Array *tensor;
  const char *text;
  const char *problem; // why it cannot be read
  LIST(Record *) members;
  Map by_key;
  bool is_list; // its keys count from 0
};

#endif
