// A value can be shared for as long as its block is open. A loop or branch joins its block only
// when it ends, so whatever is hoisted meanwhile lands before it.
#include "ir/loop/builder.h"

#include <assert.h>
#include <string.h>

static Block *open_block(InstrBuilder *builder, bool is_loop) {
  Block *block = NEW(builder->ir->arena, Block);
  *block = (Block){.parent = builder->block,
                   .is_loop = is_loop,
                   .lets_out = is_loop,
                   .is_open = true,
                   .depth = builder->block ? builder->block->depth + 1 : 0};
  return builder->block = block;
}

static void close_block(InstrBuilder *builder, Instr *result) {
  builder->block->result = result;
  builder->block->is_open = false;
  builder->block = builder->block->parent;
}

InstrBuilder builder_create(Ir *ir, const char *name, const Target *target, Type result) {
  InstrBuilder builder = {
      .ir = ir, .routine = NEW(ir->arena, Routine), .shared = {.arena = ir->arena}};
  *builder.routine =
      (Routine){.name = name, .target = target, .result = result, .position = ir->position};
  builder.routine->body = open_block(&builder, false);
  return builder;
}

static bool same_instr(const void *first, const void *second) {
  const Instr *a = first;
  const Instr *b = second;
  if (a->opcode != b->opcode || !type_equal(a->type, b->type) || a->prim != b->prim ||
      a->number != b->number || a->operands.count != b->operands.count)
    return false;
  FOR_EACH (operand, a->operands)
    if (operand != b->operands.items[operand_at])
      return false;
  return !a->picks || memcmp(a->picks, b->picks, (size_t)a->type.lanes) == 0;
}

static uint64_t hash_instr(const Instr *instr) {
  uint64_t hash =
      hash_mix(hash_mix(instr->opcode * 256U + instr->prim, instr->number), instr->type.element);
  FOR_EACH (operand, instr->operands)
    hash = hash_pointer(hash, operand);
  return hash;
}

static Instr *create(InstrBuilder *builder, Instr fields) {
  Arena *arena = builder->ir->arena;
  Instr *instr = arena_copy(arena, &fields, sizeof fields);
  instr->operands.items = (Instr **)arena_copy(arena, (void *)fields.operands.items,
                                               (size_t)fields.operands.count * sizeof(Instr *));
  instr->picks = fields.picks ? arena_copy(arena, fields.picks, (size_t)fields.type.lanes) : NULL;
  instr->id = builder->routine->id_count++;
  instr->position = builder->ir->position;
  return instr;
}

static Instr *append(InstrBuilder *builder, Block *block, Instr *instr) {
  instr->block = block;
  PUSH(builder->ir->arena, block->instrs, instr);
  return instr;
}

// What may fault or return can leave a loop only if that has a first round, which reaches it. A
// load may owe its safety to an exit before it, and so stays behind that.
static Block *outermost_safe_place(InstrBuilder *builder, int needed, bool is_load) {
  Block *block = builder->block;
  while (block->has_round && block->depth > needed && !(is_load && block->has_exit))
    block = block->parent;
  return block;
}

// As a rule this leaves loops but not branches, which exist to skip work.
static Block *outermost_place(InstrBuilder *builder, const Instr *instr) {
  if (!instr->operands.count)
    return builder->routine->body;
  int needed = 0;
  FOR_EACH (operand, instr->operands)
    needed = operand->block->depth > needed ? operand->block->depth : needed;
  if (instr->opcode == OP_LOAD)
    return outermost_safe_place(builder, needed, true);
  Block *block = builder->block;
  while (block->lets_out && block->depth > needed)
    block = block->parent;
  return block;
}

static Instr *share(InstrBuilder *builder, Instr fields) {
  uint64_t hash = hash_instr(&fields);
  Instr *instr = map_find(&builder->shared, &fields, hash, same_instr);
  if (instr && instr->block->is_open)
    return instr;
  instr = create(builder, fields);
  map_insert(&builder->shared, instr, hash, same_instr, instr);
  return append(builder, outermost_place(builder, instr), instr);
}

Instr *build(InstrBuilder *builder, Instr fields, Instr *const *operands, int count) {
  while (count && !operands[count - 1])
    count--;
  fields.operands = (Instrs){(Instr **)operands, count, 0};
  if (opcode_is_pure(fields.opcode))
    return share(builder, fields);
  return append(builder, builder->block, create(builder, fields));
}

Instr *build_parameter(InstrBuilder *builder, Type type) {
  Instr *parameter = create(
      builder, (Instr){.opcode = OP_PARAMETER, .type = type, .block = builder->routine->body});
  PUSH(builder->ir->arena, builder->routine->parameters, parameter);
  return parameter;
}

static Instr *splat(InstrBuilder *builder, Scalar value, int lanes) {
  return share(
      builder,
      (Instr){.opcode = OP_CONSTANT, .type = VECTOR(value.type, lanes), .number = value.bits});
}

Instr *build_constant(InstrBuilder *builder, Scalar value) {
  return splat(builder, value, 1);
}

Instr *build_int(InstrBuilder *builder, DType type, int64_t value) {
  return build_constant(builder, scalar_from_int(type, value));
}

Instr *build_lane(InstrBuilder *builder, DType type, int lanes) {
  return share(builder, (Instr){.opcode = OP_LANE, .type = VECTOR(type, lanes)});
}

bool instr_is(const Instr *instr, uint64_t bits) {
  return instr->opcode == OP_CONSTANT && instr->number == bits;
}

Instr *build_broadcast(InstrBuilder *builder, Instr *value, int lanes) {
  if (value->type.lanes == lanes)
    return value;
  assert(value->type.lanes == 1);
  if (value->opcode == OP_CONSTANT)
    return splat(builder, (Scalar){value->type.element, value->number}, lanes);
  return BUILD(builder,
               ((Instr){.opcode = OP_BROADCAST, .type = VECTOR(value->type.element, lanes)}),
               value);
}

// The operand that is the result because `constant`, the other one, does nothing or decides it.
static Instr *fold_binary(Prim prim, Instr *value, Instr *constant) {
  bool is_bool = value->type.element == TYPE_BOOL;
  if (instr_is(constant, 0) && (prim == PRIM_ADD || prim == PRIM_OR))
    return value;
  if (instr_is(constant, 0) && (prim == PRIM_MUL || prim == PRIM_AND))
    return constant;
  if (instr_is(constant, 1) && (prim == PRIM_MUL || (is_bool && prim == PRIM_AND)))
    return value;
  return instr_is(constant, 1) && is_bool && prim == PRIM_OR ? constant : NULL;
}

// The integer of this type that `value` was widened from, or NULL.
static Instr *undo_widening(Instr *value, DType type) {
  Instr *source =
      value->opcode == OP_PRIM && value->prim == PRIM_CAST ? value->operands.items[0] : NULL;
  bool widens = type_is_integer(type) && type_is_integer(value->type.element) &&
                type_bytes(type) <= type_bytes(value->type.element);
  return source && widens && source->type.element == type ? source : NULL;
}

static Instr *fold(InstrBuilder *builder, Prim prim, DType type, Instr *const *operands,
                   int arity) {
  Scalar constants[MAX_OPERANDS] = {0};
  bool all_constant = true;
  for (int i = 0; i < arity; i++) {
    all_constant &= operands[i]->opcode == OP_CONSTANT;
    constants[i] = (Scalar){operands[i]->type.element, operands[i]->number};
  }
  if (all_constant)
    return build_constant(builder, prim_evaluate(prim, type, constants));
  if (prim == PRIM_SELECT)
    return operands[0]->opcode == OP_CONSTANT ? operands[operands[0]->number ? 1 : 2] : NULL;
  if (prim == PRIM_CAST || prim == PRIM_BITCAST)
    return operands[0]->type.element == type ? operands[0] : undo_widening(operands[0], type);
  if (arity != 2 || type_is_float(type))
    return NULL;
  Instr *folded = fold_binary(prim, operands[0], operands[1]);
  return folded ? folded : fold_binary(prim, operands[1], operands[0]);
}

Instr *build_prim(InstrBuilder *builder, Prim prim, DType type, Instr *const *operands) {
  int arity = prim_info(prim)->arity;
  assert(arity <= MAX_OPERANDS);
  Instr *folded = fold(builder, prim, type, operands, arity);
  if (folded)
    return folded;
  int lanes = 1;
  for (int i = 0; i < arity; i++)
    lanes = operands[i]->type.lanes > lanes ? operands[i]->type.lanes : lanes;
  Instr *wide[MAX_OPERANDS] = {0};
  for (int i = 0; i < arity; i++)
    wide[i] = build_broadcast(builder, operands[i], lanes);
  return build(builder, (Instr){.opcode = OP_PRIM, .prim = prim, .type = VECTOR(type, lanes)}, wide,
               arity);
}

Instr *build_unary(InstrBuilder *builder, Prim prim, Instr *a) {
  return build_binary(builder, prim, a, a);
}

Instr *build_binary(InstrBuilder *builder, Prim prim, Instr *a, Instr *b) {
  return build_prim(builder, prim, prim_result_type(prim, b->type.element), (Instr *[]){a, b, b});
}

Instr *build_select(InstrBuilder *builder, Instr *condition, Instr *a, Instr *b) {
  return build_prim(builder, PRIM_SELECT, a->type.element, (Instr *[]){condition, a, b});
}

Instr *build_cast(InstrBuilder *builder, DType type, Instr *a) {
  return build_prim(builder, PRIM_CAST, type, (Instr *[]){a, a, a});
}

Instr *build_reinterpret(InstrBuilder *builder, DType type, Instr *a) {
  Type result = VECTOR(type, a->type.lanes * type_bytes(a->type.element) / type_bytes(type));
  return type == a->type.element
             ? a
             : BUILD(builder, ((Instr){.opcode = OP_PRIM, .prim = PRIM_BITCAST, .type = result}),
                     a);
}

Instr *build_join(InstrBuilder *builder, Instr *const *parts, int count) {
  Type type = VECTOR(parts[0]->type.element, parts[0]->type.lanes * count);
  return count == 1 ? parts[0]
                    : build(builder, (Instr){.opcode = OP_JOIN, .type = type}, parts, count);
}

Instr *build_shuffle(InstrBuilder *builder, Instr *a, Instr *b, const uint8_t *picks, int lanes) {
  return BUILD(
      builder,
      ((Instr){.opcode = OP_SHUFFLE, .type = VECTOR(a->type.element, lanes), .picks = picks}), a,
      b);
}

Instr *build_slice(InstrBuilder *builder, Instr *vector, int first, int lanes) {
  uint8_t picks[MAX_LANES];
  for (int i = 0; i < lanes; i++)
    picks[i] = (uint8_t)(first + i);
  return lanes == vector->type.lanes ? vector : build_shuffle(builder, vector, NULL, picks, lanes);
}

Instr *build_any(InstrBuilder *builder, Instr *mask) {
  if (mask->opcode == OP_CONSTANT)
    return build_int(builder, TYPE_BOOL, (int64_t)mask->number);
  return mask->type.lanes == 1
             ? mask
             : BUILD(builder, ((Instr){.opcode = OP_ANY, .type = SCALAR(TYPE_BOOL)}), mask);
}

Instr *build_address(InstrBuilder *builder, Instr *pointer) {
  return BUILD(builder, ((Instr){.opcode = OP_ADDRESS, .type = SCALAR(TYPE_I64)}), pointer);
}

Instr *build_advance(InstrBuilder *builder, Instr *pointer, Instr *bytes) {
  return instr_is(bytes, 0)
             ? pointer
             : BUILD(builder, ((Instr){.opcode = OP_ADVANCE, .type = POINTER}), pointer, bytes);
}

Instr *build_private(InstrBuilder *builder, int64_t bytes) {
  return build(builder, (Instr){.opcode = OP_PRIVATE, .type = POINTER, .number = (uint64_t)bytes},
               NULL, 0);
}

Instr *build_load(InstrBuilder *builder, Type type, Instr *pointer, Instr *offset, Instr *active,
                  bool unchanging) {
  Instr *operands[] = {pointer, offset, active};
  Instr fields = {.opcode = OP_LOAD, .type = type, .operands = {operands, active ? 3 : 2, 0}};
  return unchanging ? share(builder, fields) : build(builder, fields, operands, COUNT_OF(operands));
}

Instr *build_store(InstrBuilder *builder, Instr *pointer, Instr *offset, Instr *value,
                   Instr *active) {
  return BUILD(builder, (Instr){.opcode = OP_STORE}, pointer, offset, value, active);
}

void build_return(InstrBuilder *builder, Instr *value) {
  BUILD(builder, (Instr){.opcode = OP_RETURN}, value);
}

void build_break_if(InstrBuilder *builder, Instr *condition) {
  builder->block->has_round = false;
  BUILD(builder, (Instr){.opcode = OP_BREAK}, condition);
}

Instr *build_variable(InstrBuilder *builder, Instr *value) {
  Instr *variable =
      build_private(builder, (int64_t)value->type.lanes * type_bytes(value->type.element));
  build_assignment(builder, variable, value);
  return variable;
}

Instr *build_read(InstrBuilder *builder, Instr *variable, Type type) {
  return build_load(builder, type, variable, build_int(builder, TYPE_I64, 0), NULL, false);
}

void build_assignment(InstrBuilder *builder, Instr *variable, Instr *value) {
  build_store(builder, variable, build_int(builder, TYPE_I64, 0), value, NULL);
}

Instr *begin_loop(InstrBuilder *builder, Instr *begin, Instr *end) {
  return begin_strided_loop(builder, begin, end, NULL);
}

Instr *begin_strided_loop(InstrBuilder *builder, Instr *begin, Instr *end, Instr *step) {
  Instr *operands[] = {begin, end, step};
  Instr *loop = create(builder, (Instr){.opcode = OP_LOOP,
                                        .type = SCALAR(TYPE_I64),
                                        .operands = {operands, step ? 3 : 2, 0}});
  loop->block = loop->blocks[0] = open_block(builder, true);
  return loop;
}

void end_loop(InstrBuilder *builder, Instr *loop) {
  close_block(builder, NULL);
  append(builder, builder->block, loop);
}

Instr *begin_if(InstrBuilder *builder, Instr *condition) {
  Instr *branch = create(builder, (Instr){.opcode = OP_IF, .operands = {&condition, 1, 0}});
  branch->blocks[0] = open_block(builder, false);
  return branch;
}

void begin_else(InstrBuilder *builder, Instr *branch, Instr *first_result) {
  close_block(builder, first_result);
  branch->blocks[1] = open_block(builder, false);
}

Instr *end_if(InstrBuilder *builder, Instr *branch, Instr *last_result) {
  branch->type = last_result ? last_result->type : NO_VALUE;
  close_block(builder, last_result);
  return append(builder, builder->block, branch);
}

void build_exit_if(InstrBuilder *builder, Instr *failed, int64_t status) {
  if (instr_is(failed, 0))
    return;
  Block *current = builder->block;
  builder->block = outermost_safe_place(builder, failed->block->depth, false);
  builder->block->has_exit = true;
  Instr *branch = begin_if(builder, failed);
  branch->is_rare = true;
  build_return(builder, build_int(builder, builder->routine->result.element, status));
  end_if(builder, branch, NULL);
  builder->block = current;
}
