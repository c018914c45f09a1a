// Checks that every value is in scope where it is used, and that every instruction is well typed.
#include "ir/loop/loop.h"

typedef struct Verifier {
  const Module *module;
  const Routine *routine;
  Diagnostics *diagnostics;
  bool *visible; // by id
} Verifier;

static bool has_type(const Instr *instr, int operand, Type type) {
  return operand < instr->operands.count && type_equal(instr->operands.items[operand]->type, type);
}

static bool is_valid_prim(const Instr *instr) {
  DType types[MAX_OPERANDS] = {0};
  if (instr->operands.count != prim_info(instr->prim)->arity || prim_info(instr->prim)->is_math ||
      instr->prim == PRIM_CHECK || instr->prim == PRIM_RARELY)
    return false;
  FOR_EACH (operand, instr->operands) {
    types[operand_at] = operand->type.element;
    if (!has_type(instr, operand_at, VECTOR(types[operand_at], instr->type.lanes)))
      return false;
  }
  return prim_is_well_typed(instr->prim, instr->type.element, types);
}

// For a join or a shuffle: the number of lanes to pick from, or 0 if the operands' types differ.
static int count_source_lanes(const Instr *instr) {
  int lanes = 0;
  FOR_EACH (operand, instr->operands) {
    if (!has_type(instr, 0, operand->type) || operand->type.element != instr->type.element)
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
  return value.lanes && has_type(instr, 0, POINTER) && offset &&
         (instr->operands.count == active || masked);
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

static bool is_well_typed(const Verifier *verifier, const Instr *instr) {
  const Routine *callee = instr->callee ? module_find(verifier->module, instr->callee) : NULL;
  Type type = instr->type;
  int count = instr->operands.count;
  bool takes_two_sizes =
      has_type(instr, 0, SCALAR(TYPE_I64)) && has_type(instr, 1, SCALAR(TYPE_I64));
  switch (instr->opcode) {
  case OP_CONSTANT:
    return type.lanes && !type.is_pointer;
  case OP_LANE:
    return type.lanes > 1 && type_is_integer(type.element);
  case OP_PRIM:
    return !type.is_pointer && is_valid_prim(instr);
  case OP_OVERFLOWS:
    return takes_two_sizes && type_equal(type, SCALAR(TYPE_BOOL)) &&
           (instr->prim == PRIM_ADD || instr->prim == PRIM_MUL);
  case OP_BROADCAST:
    return type.lanes > 1 && has_type(instr, 0, SCALAR(type.element));
  case OP_JOIN:
    return count > 1 && count_source_lanes(instr) == type.lanes;
  case OP_SHUFFLE:
    return type.lanes && is_valid_shuffle(instr);
  case OP_ANY:
    return count == 1 && instr->operands.items[0]->type.element == TYPE_BOOL &&
           type_equal(type, SCALAR(TYPE_BOOL));
  case OP_ADDRESS:
    return has_type(instr, 0, POINTER) && type_equal(type, SCALAR(TYPE_I64));
  case OP_ADVANCE:
    return has_type(instr, 0, POINTER) && has_type(instr, 1, SCALAR(TYPE_I64)) && type.is_pointer;
  case OP_PRIVATE:
    return type.is_pointer;
  case OP_LOAD:
    return is_valid_access(instr, type, 2);
  case OP_STORE:
    return count > 2 && !type.lanes && is_valid_access(instr, instr->operands.items[2]->type, 3);
  case OP_LOOP:
    return takes_two_sizes && type_equal(type, SCALAR(TYPE_I64)) && instr->blocks[0];
  case OP_IF:
    return is_valid_branch(instr);
  case OP_RETURN:
    return !type.lanes && has_type(instr, 0, verifier->routine->result);
  case OP_CALL:
    return instr->callee && (!callee || passes_arguments(instr, 0, callee, 0));
  case OP_LAUNCH:
    return callee && count >= LAUNCH_OPERANDS &&
           passes_arguments(instr, LAUNCH_OPERANDS, callee, TASK_PARAMETERS);
  default:
    return false;
  }
}

static void expect(const Verifier *verifier, const Instr *instr, bool holds, const char *what) {
  if (!holds)
    report(verifier->diagnostics, SEVERITY_ERROR, instr->position,
           "invalid loop IR in '%s': '%s' %s", verifier->routine->name, opcode_name(instr->opcode),
           what);
}

static void verify_block(const Verifier *verifier, const Block *block) {
  FOR_EACH (instr, block->instrs) {
    FOR_EACH (operand, instr->operands)
      expect(verifier, instr, verifier->visible[operand->id] && operand->type.lanes,
             "uses a value that is out of scope");
    expect(verifier, instr, is_well_typed(verifier, instr),
           "has operands of the wrong number or type");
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

bool module_verify(const Module *module, Diagnostics *diagnostics) {
  int errors_before = diagnostics->error_count;
  FOR_EACH (routine, module->routines) {
    Verifier verifier = {module, routine, diagnostics,
                         NEW_ARRAY(diagnostics->arena, bool, routine->id_count)};
    FOR_EACH (parameter, routine->parameters)
      verifier.visible[parameter->id] = true;
    verify_block(&verifier, routine->body);
    if (!routine->body->instrs.count || LAST(routine->body->instrs)->opcode != OP_RETURN)
      report(diagnostics, SEVERITY_ERROR, routine->position,
             "invalid loop IR: '%s' does not end by returning", routine->name);
  }
  return diagnostics->error_count == errors_before;
}
