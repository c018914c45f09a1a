// The meaning of statements, which is how they change what names stand for.
#ifndef KILN_FRONTENDS_LANG_STATEMENTS_H
#define KILN_FRONTENDS_LANG_STATEMENTS_H

#include "frontends/lang/scope.h"

void elaborate_block(Scope *scope, StatementBlock block);
void elaborate_op_body(Scope *scope, StatementBlock body);

// The value in the form that a name holds it in, for any later statement to read.
Value keep_value(Scope *scope, const char *name, Value value);

void assign_name(Scope *scope, const Node *name, Object object);
void assign_target(Scope *scope, const Node *target, const Object *object);

// A name that a statement assigns.
typedef struct Assigned {
  const Node *name;
  bool is_update; // by a store, or by an operator such as `+=`
} Assigned;

typedef LIST(Assigned) AssignedNames;

// Adds those of the block and of all blocks in it, in order.
void find_assigned(Arena *arena, StatementBlock block, AssignedNames *names);

// Fails if the name still stands for an input, which the caller might expect to see changed.
void refuse_update_of_input(const Scope *scope, const Node *name);

// Fails if the name was assigned on only one side of an `if`.
void refuse_partial(const Scope *scope, const Binding *binding, const char *name,
                    Position position);

// The object, with a check that it has been assigned if only a loop does that.
Object checked_object(Scope *scope, const Binding *binding);

// The binding of an output or inout at the end of the body. Fails unless it has a value.
const Binding *final_binding(Scope *scope, const char *name, Position declared);

// Fails unless the value has the declared shape and a type that can be stored there.
void check_declared(Scope *scope, Value value, const Tensor *declared);

#endif
