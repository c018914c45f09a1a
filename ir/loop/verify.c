// Checks that every value is in scope where it is used, and that every instruction is well typed.
#include <string.h>

#include "ir/loop/loop.h"
#include "ir/tensor/signature.h"

typedef struct LoopVerifier {
  const Module *module;
  const Routine *routine;
  Diagnostics *diagnostics;
  bool *visible; // by id
  int const_count;
} LoopVerifier;

static bool has_type(const Instr *instr, int operand, Type type) {
  return operand < instr->operands.count && type_equal(instr->operands.items[operand]->type, type);
}

static bool is_valid_prim(const Instr *instr, const Target *target) {
  bool has_instruction = instr->prim == PRIM_ROUGH_EXP2
                             ? target && target->is_preview && instr->type.element == TYPE_F32
                             : !prim_info(instr->prim)->is_math;
  DType types[MAX_OPERANDS] = {0};
  if (instr->operands.count != prim_info(instr->prim)->arity || !has_instruction ||
      prim_is_check(instr->prim) || instr->prim == PRIM_RARELY)
    return false;
  Type source = instr->operands.items[0]->type;
  if (instr->prim == PRIM_BITCAST && source.lanes != instr->type.lanes)
    return !source.is_pointer && source.element != TYPE_BOOL && instr->type.element != TYPE_BOOL &&
           source.lanes * type_bytes(source.element) ==
               instr->type.lanes * type_bytes(instr->type.element);
  FOR_EACH (operand, instr->operands) {
    types[operand_at] = operand->type.element;
    if (!has_type(instr, operand_at, VECTOR(types[operand_at], instr->type.lanes)))
      return false;
  }
  return prim_is_well_typed(instr->prim, instr->type.element, types) &&
         (instr->prim != PRIM_CAST || cast_is_legal(types[0], instr->type.element));
}

// For a join or a shuffle: the number of lanes to pick from, or 0 if the operands' types differ.
static int count_source_lanes(const Instr *instr) {
  int lanes = 0;
  FOR_EACH (operand, instr->operands) {
    if (!has_type(instr, 0, operand->type) || operand->type.element != instr->type.element ||
        operand->type.is_pointer || instr->type.is_pointer)
      return 0;
    lanes += operand->type.lanes;
  }
  return lanes;
}

static bool is_valid_shuffle(const Instr *instr) {
  int lanes = count_source_lanes(instr);
  for (int i = 0; i < instr->type.lanes; i++)
    if (!instr->picks || instr->picks[i] >= lanes)
      return false;
  return instr->operands.count <= 2 && lanes > instr->operands.count;
}

static bool is_valid_access(const Instr *instr, Type value, int active) {
  bool offset = has_type(instr, 1, SCALAR(TYPE_I64)) ||
                has_type(instr, 1, VECTOR(TYPE_I64, value.lanes)) ||
                has_type(instr, 1, VECTOR(TYPE_I32, value.lanes));
  bool masked = value.lanes > 1 && instr->operands.count == active + 1 &&
                (has_type(instr, active, SCALAR(TYPE_I64)) ||
                 has_type(instr, active, VECTOR(TYPE_BOOL, value.lanes)));
  return value.lanes && value.lanes <= MAX_LANES && has_type(instr, 0, POINTER) && offset &&
         (instr->operands.count == active || masked) &&
         (instr->alignment & (instr->alignment - 1)) == 0;
}

static bool passes_arguments(const Instr *instr, int first, const Routine *callee,
                             int first_parameter) {
  FOR_EACH (parameter, callee->parameters)
    if (parameter_at >= first_parameter &&
        !has_type(instr, first + parameter_at - first_parameter, parameter->type))
      return false;
  return instr->operands.count - first == callee->parameters.count - first_parameter &&
         type_equal(instr->type, callee->result);
}

static bool is_valid_branch(const Instr *instr) {
  for (int i = 0; i < 2; i++) {
    const Instr *result = instr->blocks[i] ? instr->blocks[i]->result : NULL;
    if (!type_equal(result ? result->type : NO_VALUE, instr->type))
      return false;
  }
  return has_type(instr, 0, SCALAR(TYPE_BOOL)) && instr->blocks[0];
}

// A routine may call only those before it.
static const Routine *find_callee(const LoopVerifier *verifier, const char *name) {
  FOR_EACH (routine, verifier->module->routines) {
    if (routine == verifier->routine)
      break;
    if (strcmp(routine->name, name) == 0)
      return routine;
  }
  return NULL;
}

static bool has_types(Instrs values, const Type *types, int count) {
  for (int i = 0; i < count; i++)
    if (i >= values.count || !type_equal(values.items[i]->type, types[i]))
      return false;
  return true;
}

static bool calls_runtime(const LoopVerifier *verifier, const Instr *instr) {
  const struct {
    const char *name;
    Type result;
    int count;
    Type parameters[6];
  } functions[] = {
      {"cpu_level", SCALAR(TYPE_I32), 0, {NO_VALUE}},
      {"workers", SCALAR(TYPE_I64), 1, {POINTER}},
      {"acquire", SCALAR(TYPE_I32), 3, {POINTER, SCALAR(TYPE_I64), POINTER}},
      {"load_weights", SCALAR(TYPE_I32), 0, {NO_VALUE}},
      {"release", NO_VALUE, 2, {POINTER, POINTER}},
      {"sort",
       NO_VALUE,
       6,
       {POINTER, SCALAR(TYPE_I64), SCALAR(TYPE_I64), POINTER, SCALAR(TYPE_I64), POINTER}},
      {"cuda_begin", SCALAR(TYPE_I32), 1, {POINTER}},
      {"cuda_acquire", SCALAR(TYPE_I32), 3, {POINTER, SCALAR(TYPE_I64), POINTER}},
      {"cuda_constant", SCALAR(TYPE_I32), 3, {POINTER, POINTER, POINTER}},
      {"cuda_read", SCALAR(TYPE_I32), 4, {POINTER, POINTER, SCALAR(TYPE_I64), POINTER}},
      {"cuda_release", NO_VALUE, 2, {POINTER, POINTER}},
  };
  for (int i = 0; i < COUNT_OF(functions); i++)
    if (strcmp(functions[i].name, instr->callee) == 0)
      return !module_find(verifier->module, instr->callee) &&
             type_equal(instr->type, functions[i].result) &&
             instr->operands.count == functions[i].count &&
             has_types(instr->operands, functions[i].parameters, functions[i].count);
  return false;
}

// Each argument travels in one word.
static bool is_valid_launch(const Instr *instr, const Routine *callee) {
  Type size = SCALAR(TYPE_I64);
  FOR_EACH (operand, instr->operands)
    if (operand->type.lanes != 1)
      return false;
  if (routine_is_gpu(callee))
    return callee->threads &&
           has_types(instr->operands, (Type[]){POINTER, size}, GPU_LAUNCH_OPERANDS) &&
           type_equal(instr->type, SCALAR(TYPE_I32)) &&
           passes_arguments(instr, GPU_LAUNCH_OPERANDS, callee, 0);
  return has_types(instr->operands, (Type[]){POINTER, size, size, POINTER, size},
                   LAUNCH_OPERANDS) &&
         has_types(callee->parameters, (Type[]){size, size, POINTER}, TASK_PARAMETERS) &&
         type_equal(instr->type, SCALAR(TYPE_I32)) &&
         passes_arguments(instr, LAUNCH_OPERANDS, callee, TASK_PARAMETERS);
}

// For the instructions whose number of operands is fixed, one more than that number.
static bool has_operand_count(const Instr *instr) {
  static const int counts[OP_COUNT] = {
      [OP_CONSTANT] = 1, [OP_LANE] = 1,   [OP_PRIVATE] = 1, [OP_BROADCAST] = 2, [OP_ADDRESS] = 2,
      [OP_IF] = 2,       [OP_RETURN] = 2, [OP_ADVANCE] = 3, [OP_OVERFLOWS] = 3, [OP_BREAK] = 2};
  return !counts[instr->opcode] || instr->operands.count + 1 == counts[instr->opcode];
}

static bool has_signature(const Instr *instr, Type result, const Type *operands, int count) {
  return type_equal(instr->type, result) && instr->operands.count == count &&
         has_types(instr->operands, operands, count);
}

static bool has_wgmma_sums(const Instr *instr, const Target *target) {
  const Instr *sums = instr->operands.count ? instr->operands.items[WGMMA_SUMS] : NULL;
  const MatrixUnit *unit = matrix_unit_with(target->units, FACTORS_IN_PANELS);
  return unit && sums && sums->opcode == OP_PRIVATE && instr->number &&
         instr->number % (uint64_t)unit->n == 0 && instr->number <= (uint64_t)unit->widest &&
         sums->number ==
             instr->number * (uint64_t)(unit->m * type_bytes(unit->sum)) / (uint64_t)unit->threads;
}

static bool is_valid_mma(const Instr *instr, const Target *target) {
  if (instr->operands.count < 2)
    return false;
  DType left = instr->operands.items[0]->type.element;
  DType right = instr->operands.items[1]->type.element;
  const MatrixUnit *unit = matrix_unit_for(target->units, WARP_THREADS, left, right);
  if (!unit)
    return false;
  Type sums = VECTOR(unit->sum, unit->m * unit->n / unit->threads);
  Type operands[] = {VECTOR(left, unit->m * unit->k / unit->threads),
                     VECTOR(right, unit->k * unit->n / unit->threads), sums};
  return has_signature(instr, sums, operands, COUNT_OF(operands));
}

static bool is_valid_wgmma(const Instr *instr) {
  FOR_EACH (operand, instr->operands)
    if (operand_at > WGMMA_RIGHT && operand->opcode != OP_CONSTANT)
      return false;
  DType half = LAST(instr->operands)->type.element;
  Type flag = SCALAR(TYPE_BOOL);
  return type_is_short_float(half) && type_bytes(half) == 2 &&
         has_signature(instr, NO_VALUE,
                       (Type[]){POINTER, POINTER, POINTER, flag, flag, SCALAR(half)},
                       WGMMA_OPERANDS);
}

static bool is_valid_tensor_map(const Instr *instr) {
  FOR_EACH (operand, instr->operands)
    if (!type_equal(operand->type, operand_at == MAP_BUFFER ? POINTER : SCALAR(TYPE_I64)) ||
        (operand->opcode != OP_PARAMETER && operand->opcode != OP_CONSTANT))
      return false;
  return instr->type.is_pointer && instr->operands.count == MAP_OPERANDS && !instr->block->parent;
}

static bool is_valid_with_tma(const Instr *instr) {
  Type word = SCALAR(TYPE_I32);
  switch (instr->opcode) {
  case OP_TENSOR_MAP:
    return is_valid_tensor_map(instr);
  case OP_TENSOR_COPY:
    return has_signature(instr, NO_VALUE,
                         (Type[]){POINTER, POINTER, POINTER, word, word, word, word},
                         3 + MAP_RANK) &&
           instr->operands.items[1]->opcode == OP_TENSOR_MAP;
  case OP_MBARRIER_INIT:
  case OP_MBARRIER_ARRIVE:
    return instr->number < 1 << 20 && has_signature(instr, NO_VALUE, &POINTER, 1);
  case OP_MBARRIER_WAIT:
    return has_signature(instr, NO_VALUE, (Type[]){POINTER, SCALAR(TYPE_U32)}, 2);
  default:
    return false;
  }
}

static bool is_valid_on_gpu(const Instr *instr, const Target *target) {
  Type lane_mask = SCALAR(TYPE_U32);
  int count = instr->operands.count;
  Type second = count > 1 ? instr->operands.items[1]->type : NO_VALUE;
  switch (instr->opcode) {
  case OP_THREAD:
  case OP_BLOCK:
  case OP_BLOCKS:
    return has_signature(instr, SCALAR(TYPE_I64), NULL, 0);
  case OP_HIGH_PRODUCT:
    return has_signature(instr, SCALAR(TYPE_U64), (Type[]){instr->type, instr->type}, 2);
  case OP_SHARED:
    return has_signature(instr, POINTER, NULL, 0);
  case OP_BARRIER:
    return has_signature(instr, NO_VALUE, &lane_mask, count > 0);
  case OP_WARP_SHUFFLE:
    return !instr->type.is_pointer && instr->type.lanes == 1 &&
           has_signature(instr, instr->type, (Type[]){instr->type, lane_mask, lane_mask}, 3);
  case OP_ATOMIC:
    return type_bytes(second.element) >= 4 &&
           (instr->prim == PRIM_ADD || type_is_integer(second.element)) &&
           has_signature(instr, NO_VALUE, (Type[]){POINTER, SCALAR(second.element)}, 2);
  case OP_COPY:
    return target->has_async_copies &&
           (instr->number == 4 || instr->number == 8 || instr->number == 16) &&
           has_signature(instr, NO_VALUE, (Type[]){POINTER, POINTER, SCALAR(TYPE_BOOL)}, 3);
  case OP_COMMIT:
  case OP_AWAIT:
    return target->has_async_copies && has_signature(instr, NO_VALUE, NULL, 0);
  case OP_FRAGMENTS:
    return matrix_unit_for(target->units, WARP_THREADS, instr->type.element, instr->type.element) &&
           instr->number <= (type_bytes(instr->type.element) == 2) &&
           has_signature(instr, VECTOR(instr->type.element, 16 / type_bytes(instr->type.element)),
                         &POINTER, 1);
  case OP_MMA:
    return is_valid_mma(instr, target);
  case OP_WGMMA:
    return has_wgmma_sums(instr, target) && is_valid_wgmma(instr);
  case OP_WGMMA_WAIT:
    return has_wgmma_sums(instr, target) && has_signature(instr, NO_VALUE, &POINTER, 1);
  default:
    return target->has_tma && is_valid_with_tma(instr);
  }
}

static bool is_well_typed(const LoopVerifier *verifier, const Instr *instr) {
  const Routine *callee = instr->callee ? find_callee(verifier, instr->callee) : NULL;
  Type type = instr->type;
  int count = instr->operands.count;
  bool on_gpu = routine_is_gpu(verifier->routine);
  bool takes_two_sizes =
      has_type(instr, 0, SCALAR(TYPE_I64)) && has_type(instr, 1, SCALAR(TYPE_I64));
  switch (instr->opcode) {
  case OP_CONSTANT:
    return type.lanes && !type.is_pointer;
  case OP_LANE:
    return type.lanes > 1 && type_is_integer(type.element);
  case OP_PRIM:
    return !type.is_pointer && is_valid_prim(instr, verifier->routine->target);
  case OP_OVERFLOWS:
    return takes_two_sizes && type_equal(type, SCALAR(TYPE_BOOL)) &&
           (instr->prim == PRIM_ADD || instr->prim == PRIM_MUL);
  case OP_BROADCAST:
    return type.lanes > 1 && has_type(instr, 0, SCALAR(type.element));
  case OP_JOIN:
    return count > 1 && count <= MAX_LANES && count_source_lanes(instr) == type.lanes;
  case OP_SHUFFLE:
    return type.lanes && is_valid_shuffle(instr);
  case OP_ANY:
    return count == 1 && instr->operands.items[0]->type.element == TYPE_BOOL &&
           type_equal(type, SCALAR(TYPE_BOOL));
  case OP_ADDRESS:
    return has_type(instr, 0, POINTER) && type_equal(type, SCALAR(TYPE_I64));
  case OP_ADVANCE:
    return has_type(instr, 0, POINTER) && has_type(instr, 1, SCALAR(TYPE_I64)) && type.is_pointer;
  case OP_DATA:
    return type.is_pointer && !count && instr->number < (uint64_t)verifier->const_count &&
           !instr->block->parent && !verifier->routine->target;
  case OP_PRIVATE:
    return type.is_pointer;
  case OP_LOAD:
    return is_valid_access(instr, type, 2);
  case OP_STORE:
    return count > 2 && !type.lanes && is_valid_access(instr, instr->operands.items[2]->type, 3);
  case OP_LOOP:
    return takes_two_sizes && type_equal(type, SCALAR(TYPE_I64)) && instr->blocks[0] &&
           (count == 2 || (count == 3 && has_type(instr, 2, SCALAR(TYPE_I64))));
  case OP_PREFETCH:
    return !on_gpu && has_signature(instr, NO_VALUE, &POINTER, 1);
  case OP_NON_TEMPORAL_STORE:
    return !on_gpu && count == 2 && !type.lanes && has_type(instr, 0, POINTER) &&
           can_stream(instr->operands.items[1]->type);
  case OP_FENCE:
    return (!on_gpu || matrix_unit_with(verifier->routine->target->units, FACTORS_IN_PANELS)) &&
           has_signature(instr, NO_VALUE, NULL, 0);
  case OP_BREAK:
    return !type.lanes && has_type(instr, 0, SCALAR(TYPE_BOOL)) && instr->block->is_loop;
  case OP_IF:
    return is_valid_branch(instr);
  case OP_RETURN:
    return !type.lanes && has_type(instr, 0, verifier->routine->result);
  case OP_CALL:
    return !on_gpu && (callee ? !routine_is_gpu(callee) && passes_arguments(instr, 0, callee, 0)
                              : instr->callee && calls_runtime(verifier, instr));
  case OP_LAUNCH:
    return !on_gpu && callee && is_valid_launch(instr, callee);
  default:
    return on_gpu && is_valid_on_gpu(instr, verifier->routine->target);
  }
}

static void expect(const LoopVerifier *verifier, const Instr *instr, bool holds, const char *what) {
  if (!holds)
    report(verifier->diagnostics, SEVERITY_ERROR, instr->position,
           "invalid loop IR in '%s': '%s' %s", verifier->routine->name, instr_name(instr), what);
}

static void verify_block(const LoopVerifier *verifier, const Block *block) {
  FOR_EACH (instr, block->instrs) {
    FOR_EACH (operand, instr->operands)
      expect(verifier, instr, verifier->visible[operand->id] && operand->type.lanes,
             "uses a value that is out of scope");
    expect(verifier, instr, has_operand_count(instr) && is_well_typed(verifier, instr),
           instr->callee ? "does not match a routine before this one, or a function of the runtime"
                         : "has operands or a result of the wrong number or type");
    expect(verifier, instr, instr->type.lanes <= MAX_LANES || instr->opcode == OP_JOIN,
           "has too many lanes");
    expect(verifier, instr,
           instr->opcode != OP_RETURN || (instr == LAST(block->instrs) && !block->result),
           "does not end its block");
    verifier->visible[instr->id] = instr->opcode == OP_LOOP;
    for (int i = 0; i < 2 && instr->blocks[i]; i++)
      verify_block(verifier, instr->blocks[i]);
    verifier->visible[instr->id] = instr->opcode != OP_LOOP;
  }
  if (block->result)
    expect(verifier, block->result, verifier->visible[block->result->id],
           "is yielded out of scope");
  FOR_EACH (instr, block->instrs)
    verifier->visible[instr->id] = false;
}

// The entry takes the context and every argument; the workspace query leaves out the tensors.
static bool takes_params(const Routine *routine, const Function *function, bool is_entry) {
  LIST(Type) types = {0};
  PUSH(function->ir->arena, types, POINTER);
  FOR_EACH (param, function->params)
    if (is_entry ? param_is_argument(param) : !param_is_tensor(param))
      PUSH(function->ir->arena, types, param_is_tensor(param) ? POINTER : SCALAR(param->type));
  return routine->parameters.count == types.count &&
         has_types(routine->parameters, types.items, types.count) &&
         type_equal(routine->result, SCALAR(is_entry ? TYPE_I32 : TYPE_I64));
}

static void verify_export(const Module *module, const Function *function, const char *name,
                          bool is_entry) {
  const Routine *routine = module_find(module, name);
  if (!routine || !routine->is_exported || routine_is_gpu(routine) ||
      !takes_params(routine, function, is_entry))
    report(function->ir->diagnostics, SEVERITY_ERROR,
           routine ? routine->position : function->position,
           "invalid loop IR: '%s' must be exported, with the parameters that the signature gives",
           name);
}

// Units are linked together, so each keeps to names of its own.
static bool is_well_named(const Module *module, const Routine *routine, const char *symbol) {
  size_t length = strlen(symbol);
  if (module_find(module, routine->name) != routine || strncmp(routine->name, symbol, length) != 0)
    return false;
  const char *rest = routine->name + length;
  return routine->is_exported ? !*rest || strcmp(rest, "_workspace") == 0 : *rest == '.';
}

bool module_verify(const Module *module, const Function *function, const char *symbol) {
  Diagnostics *diagnostics = function->ir->diagnostics;
  int errors_before = diagnostics->error_count;
  FOR_EACH (routine, module->routines) {
    LoopVerifier verifier = {module, routine, diagnostics,
                             NEW_ARRAY(diagnostics->arena, bool, routine->id_count),
                             function->consts.count};
    if (!is_well_named(module, routine, symbol))
      report(diagnostics, SEVERITY_ERROR, routine->position,
             "invalid loop IR: '%s' needs a name of its own: '%s' or '%s_workspace' for an export, "
             "or else '%s.' and more",
             routine->name, symbol, symbol, symbol);
    FOR_EACH (parameter, routine->parameters)
      verifier.visible[parameter->id] = true;
    verify_block(&verifier, routine->body);
    if (!routine->body->instrs.count || LAST(routine->body->instrs)->opcode != OP_RETURN)
      report(diagnostics, SEVERITY_ERROR, routine->position,
             "invalid loop IR: '%s' does not end by returning", routine->name);
  }
  verify_export(module, function, symbol, true);
  verify_export(module, function, arena_format(diagnostics->arena, "%s_workspace", symbol), false);
  return diagnostics->error_count == errors_before;
}
