// A word is an `or` of its terms, each `(u32(term + bias) & mask) << shift`, with the first
// innermost.
#include "passes/schedule/products/encodings.h"

#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "passes/schedule/profile.h"
#include "passes/statics.h"

enum { WORD_BITS = 32, NIBBLES = 8 };

static const Index *shift_of(Encoding encoding, const Index *term) {
  const Index *four = index_constant(term->ir, 4);
  return encoding.terms == NIBBLES ? index_add(index_times(index_mod(term, four), 8),
                                               index_times(index_div(term, four), 4))
                                   : index_times(term, WORD_BITS / encoding.terms);
}

static const Expr *mask_of(Ir *ir, Encoding encoding) {
  return expr_int(ir, TYPE_U32, (INT64_C(1) << WORD_BITS / encoding.terms) - 1);
}

static const Expr *code_of(const Expr *value, Encoding encoding) {
  Ir *ir = value->ir;
  value = expr_cast(TYPE_U32, type_is_float(value->type) ? expr_bitcast(TYPE_U16, value) : value);
  if (encoding.bias)
    value = expr_binary(PRIM_ADD, value, expr_int(ir, TYPE_U32, encoding.bias));
  return expr_binary(PRIM_AND, value, mask_of(ir, encoding));
}

const Expr *encode_terms(const Expr *value, Encoding encoding, const Var *axis, const Index *word) {
  Ir *ir = value->ir;
  const Expr *code = code_of(value, encoding);
  const Expr *all = NULL;
  for (int term = 0; term < encoding.terms; term++) {
    const Index *at = index_plus(index_times(word, encoding.terms), term);
    const Expr *own = expr_substitute(code, axes_of(axis), &at);
    const Expr *exists = condition_less(at, axis->end);
    if (decide(NULL, exists) != ALWAYS)
      own = expr_select(exists, expr_guard(own, exists), expr_int(ir, TYPE_U32, 0));
    int64_t shift = shift_of(encoding, index_constant(ir, term))->range.low;
    all = all ? expr_binary(PRIM_OR, all, expr_binary(PRIM_SHL, own, expr_int(ir, TYPE_U32, shift)))
              : own;
  }
  return all;
}

const Expr *decode_term(const Expr *word, Encoding encoding, const Index *term, DType type) {
  Ir *ir = word->ir;
  const Index *shift = shift_of(encoding, term);
  const Expr *code = NULL;
  if (encoding.is_signed) {
    int rest = WORD_BITS - WORD_BITS / encoding.terms;
    const Expr *above = expr_cast(TYPE_I32, expr_index(index_sub(index_constant(ir, rest), shift)));
    code = expr_binary(PRIM_SHR, expr_binary(PRIM_SHL, expr_bitcast(TYPE_I32, word), above),
                       expr_int(ir, TYPE_I32, rest));
  } else {
    code = expr_binary(PRIM_SHR, word, expr_cast(TYPE_U32, expr_index(shift)));
    code = expr_bitcast(TYPE_I32, expr_binary(PRIM_AND, code, mask_of(ir, encoding)));
  }
  if (type_is_float(type))
    return expr_bitcast(type, expr_cast(TYPE_U16, code));
  return expr_as_type(type, encoding.bias
                                ? expr_binary(PRIM_SUB, code, expr_int(ir, TYPE_I32, encoding.bias))
                                : code);
}

// Goes down the first operands, where the first term's load and its bias are.
const Expr *first_encoded_load(const Expr *value, Encoding *encoding, int64_t *stride) {
  *encoding = (Encoding){.terms = 1};
  const Expr *load = value;
  const Expr *second = NULL;
  for (; load->kind == EXPR_PRIM; load = load->operands[0])
    if (load->prim == PRIM_OR) {
      second = load->operands[1];
      encoding->terms++;
    } else if (load->prim == PRIM_ADD && load->operands[1]->kind == EXPR_CONSTANT) {
      encoding->bias = (int32_t)load->operands[1]->constant.bits;
    }
  if (!is_plain_load(load) || load == value)
    return is_plain_load(load) ? load : NULL;
  while (second && second->kind == EXPR_PRIM)
    second = second->operands[0];
  bool is_pair = load->type == TYPE_BF16 && encoding->terms == 2;
  bool has_codes =
      type_is_integer(load->type) && (encoding->terms == 4 || encoding->terms == NIBBLES);
  if (!second || second->kind != EXPR_LOAD || (!is_pair && !has_codes) ||
      !tensor_is_const(load->tensor) ||
      !index_as_constant(index_sub(second->indices[0], load->indices[0]), stride))
    return NULL;
  Interval range = is_pair ? (Interval){0} : const_range(load->tensor->param);
  int64_t values = INT64_C(1) << WORD_BITS / encoding->terms;
  encoding->is_signed = range.low + encoding->bias < 0;
  int64_t lowest = encoding->is_signed ? -values / 2 : 0;
  const Var *term = axis_create("term", index_constant(load->ir, encoding->terms));
  const Index *at = index_add(load->indices[0], index_times(term->index, *stride));
  const Expr *again = encode_terms(expr_load(load->tensor, &at, NULL), *encoding, term,
                                   index_constant(load->ir, 0));
  return again == value && range.low + encoding->bias >= lowest &&
                 range.high < lowest + values - encoding->bias
             ? load
             : NULL;
}

bool has_nibbles(const Expr *load) {
  if (load->kind != EXPR_LOAD || !type_is_integer(load->type) || !is_large_const(load->tensor))
    return false;
  Interval range = const_range(load->tensor->param);
  return bounds_fit_nibble((Bounds){(double)range.low, (double)range.high});
}

bool lies_in_pairs(const Expr *load, const Var *terms) {
  return load->type == TYPE_BF16 && is_large_const(load->tensor) &&
         index_exact_div(terms->end, index_constant(load->ir, 2));
}
