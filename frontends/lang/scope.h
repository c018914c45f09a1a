// What expressions evaluate to, and the state of the elaborator: what each name stands for.
#ifndef KILN_FRONTENDS_LANG_SCOPE_H
#define KILN_FRONTENDS_LANG_SCOPE_H

#include "frontends/catalog.h"
#include "ir/numpy/value.h"

enum { MAX_TUPLE = 4096 };

typedef enum ObjectKind {
  OBJECT_NONE,
  OBJECT_VALUE,
  OBJECT_TYPE,
  OBJECT_TUPLE,
  OBJECT_STRING,
  OBJECT_RECORD,
} ObjectKind;

typedef struct Object Object;
typedef LIST(Object) Objects;

struct Object {
  ObjectKind kind;
  Position position;
  union {
    Value value;
    DType type;
    Objects tuple;
    const char *string;
    const struct Record *record;
  };
  int short_bits; // if a model says that these integers are shorter than their type
};

// Bindings never change; a name is given a new one.
typedef struct Binding {
  bool has_object;
  Object object;
  Position assigned_at;        // nowhere until the body assigns it
  bool is_partial;             // it was assigned on only one side of an `if`
  Tensor *declared;            // the type of an output, an inout or a declared temporary
  const Param *argument;       // the output or inout that it ends up in
  bool is_input;               // until it is assigned
  const char *refusal;         // why a partial one cannot be read, if a loop would change its form
  const Expr *is_assigned;     // whether a loop had the round that gives it a value; NULL is always
  const Statement *counted_by; // the finished loop that it is a target of
  bool hides_index;            // it would be unbound but for such loops
  const Node *untyped_at;      // where it was given weak floats, if only updates have followed
} Binding;

typedef struct Change {
  const char *name;
  const Binding *before;
} Change;

typedef struct Store Store;
typedef struct Filter Filter;

typedef struct Scope {
  Builder builder;
  Ir *ir;
  Map bindings;
  LIST(Change) changes;       // of bindings, so that they can be undone
  Op *op;                     // whose body this is
  const struct Scope *caller; // NULL unless the body is being inlined
  int nesting;                // of expressions and `if`s, the callers' included
  bool on_elements;           // the arguments depend on the indices of the caller's statement
  const Node *whole_value;    // of the current statement
  Map named;                  // tensors that have a variable's name
  bool in_predicate;          // of `require` or `specialize`
  int index_depth;            // of index statements and generators
  Store *store;               // the index statement being elaborated
  const Filter *filters;      // the `if`s around it that use its indices
  bool in_loop;               // of this body
  bool checks_slices;         // as outside loops, since clipping them lost a size that is needed
  bool on_trial;              // a failure may be taken back
  Map *widened;               // the `untyped_at` of tensors that a loop needs as f64, or NULL
} Scope;

// A scope without names.
Scope scope_create(Op *op, Builder builder);

// One with the same names, whose changes leave the original alone.
Scope scope_copy(const Scope *scope);

const Binding *scope_find(const Scope *scope, const char *name); // NULL if there is none
void scope_bind(Scope *scope, const char *name, Binding binding);
void scope_rebind(Scope *scope, const char *name, const Binding *earlier); // which may be NULL
void scope_define(Scope *scope, const char *name, Object object);

// Puts the bindings back as they were when there were this many changes.
void scope_undo(Scope *scope, int change_count);

void scope_suggest(const Scope *scope, Suggestion *suggestion);

// Points the IR that is made next, and its errors, at the node.
void scope_locate(Scope *scope, const Node *node);
PRINTF_LIKE(3, 4)
_Noreturn void fail_at(const Scope *scope, Position position, const char *format, ...);

// Objects at the context's position.
Object object_of_value(const Scope *scope, Value value);
Object object_of_type(const Scope *scope, DType type);
Object object_of_tuple(const Scope *scope, Objects items);
Object object_of_values(const Scope *scope, Values values);     // a tuple
Object object_of_shape(const Scope *scope, const Shape *shape); // a tuple
Object object_of_bool(const Scope *scope, bool truth);

const char *object_text(const Scope *scope, const Object *object); // "a tuple"

// Each fails if the object is something else. `what` names it in the message.
Value object_value(const Scope *scope, const Object *object);
DType object_type(const Scope *scope, const Object *object);
const Index *object_size(Scope *scope, const Object *object, const char *what);
int64_t object_integer(Scope *scope, const Object *object, const char *what);

// A tuple's items, or else the object alone.
Objects object_items(const Scope *scope, const Object *object);
Values object_values(const Scope *scope, const Object *object); // fails unless all are values

#endif
