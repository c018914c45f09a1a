// The parameters that are more than one dense tensor: items of lists and strided views.
// Stages see each as a plain tensor; only buffers and exported functions know the difference.
#ifndef KILN_IR_TENSOR_SIGNATURE_H
#define KILN_IR_TENSOR_SIGNATURE_H

#include "ir/tensor/function.h"

enum { MAX_LIST_ITEMS = 1000 };

const char *list_item_name(Arena *arena, const char *list, int item); // xs.item0

// A list is one argument of the C function, for which its first item stands.
bool param_is_argument(const Param *param);
const char *param_argument_name(const Param *param);

// The parameter that stands for the argument of this name, or NULL.
const Param *function_argument(const Function *function, const char *name);

// Whether any of the indices has the symbol of this parameter, which need not have one.
bool indices_mention(const Index *const *indices, int count, const Param *number);

// A complex argument is a tensor of floats with a last axis of 2. Its callers see the complex type
// and the other axes, along which strides count whole elements.
DType param_public_type(const Param *param);
int param_public_rank(const Param *param);
const Index *const *param_public_strides(const Param *param); // NULL if it is dense
Tensor *param_public_tensor(const Param *param); // only a type and a shape, if it is complex

// Gives it its tensor, and its strides, from what its callers see.
void param_set_public_shape(Param *param, DType type, const Index *const *shape, int rank);
void param_set_public_strides(Param *param, const Index *const *strides);

void param_set_length(Param *output, int axis, Param *length);
bool param_has_inner_lengths(const Param *param); // on other axes than the first

// Whether a dimension bounds the sizes that are read from tensors and have no other bound.
bool param_is_capacity(const Param *param);

// Whether the op may leave some of its elements as they were.
bool param_keeps_elements(const Param *param);

// The position of an element of a view, and the number of elements from its first to its last.
const Index *strided_offset(const Tensor *view, const Index *const *strides,
                            const Index *const *subscripts);
const Index *strided_span(const Tensor *view, const Index *const *strides);

// Checks on entry that no stride is negative, and that no two elements of a written view coincide.
void function_require_strides(Function *function, const Param *view);

// Whether each element of one lies where that of the other does, given one pointer for both.
bool params_coincide(const Param *a, const Param *b);

// For people: `f32[M, N] strides(ld, 1)`, `f32[K <= N]` or `i32`.
const char *param_type_text(const Param *param);

#endif
