// What a signature can say beyond dense tensors: `...`, lists, strides, lengths, `in_place` and
// consts.
#ifndef KILN_FRONTENDS_LANG_SIGNATURES_H
#define KILN_FRONTENDS_LANG_SIGNATURES_H

#include "frontends/lang/scope.h"

int evaluate_item_count(Scope *scope, Declaration list);

// The tensors of a list, which must be as many as it declares.
Objects list_items(Scope *scope, const char *name, int count, const Object *object);

// A name for the dimension that `...` stands for, which the signature does not use.
const char *ellipsis_name(Arena *arena, const OpSyntax *op);

// Gives the dimension's size to `...`, in place of its name.
void bind_ellipsis(Scope *scope, Param *dimension);

// Gives a tensor that has its shape the strides and the lengths that it declares.
void complete_tensor(Scope *scope, Param *param, Declaration declaration);

// As `check_storable`, but a bool also takes 0 and 1.
void check_attr(const Builder *builder, Value value, const char *name, DType type);

void bind_consts(Scope *scope, const OpSyntax *op);
void share_places(Scope *scope, const OpSyntax *op);

// Fails unless the value has the declared shape, but for the axes that have lengths.
void check_but_for_lengths(Scope *scope, Value value, const Tensor *declared,
                           Declaration declaration);

// Stores an output that has lengths, and those that no output before it has.
void store_with_lengths(Scope *scope, const Param *output, Declaration declaration,
                        const Object *object);

#endif
