// The DLPack entry of every op. Each of the op's functions for the tensors' device is taken through
// the steps of a binding. If none passes them all, the one that came furthest gives the status.
#include <alloca.h>
#include <string.h>

#include "codegen/runtime/binding.h"

enum { NO_DEVICE = -2, ON_CPU = -1 };

// The number of a GPU, or one of the above.
static int device_of(const DLTensor *tensor) {
  DLDeviceType type = tensor->device.device_type;
  if (type == kDLCPU || type == kDLCUDAHost)
    return ON_CPU;
  bool is_gpu = (type == kDLCUDA || type == kDLCUDAManaged) && tensor->device.device_id >= 0;
  return is_gpu ? tensor->device.device_id : NO_DEVICE;
}

static int common_device(const Binding *binding) {
  const DLTensor *first = NULL;
  for (size_t i = 0; i < binding->tensor_count; i++) {
    const DLTensor *tensor = binding->tensors[i];
    first = first ? first : tensor;
    if (tensor && device_of(tensor) != device_of(first))
      return NO_DEVICE;
  }
  return first ? device_of(first) : ON_CPU;
}

static int find_number(const Binding *binding, const char *name) {
  for (int i = 0; name && i < binding->function->parameter_count; i++)
    if (binding->parameters[i].name &&
        strcmp(record_at(binding->op, binding->parameters[i].name), name) == 0)
      return i;
  return -1;
}

static int32_t check_names(Binding *binding) {
  for (size_t i = 0; i < binding->number_count; i++) {
    int at = find_number(binding, binding->numbers[i].name);
    if (at < 0 || (binding->parameters[at].role == RUNTIME_GENERIC &&
                   binding->parameters[at].value != binding->numbers[i].integer))
      return KILN_BAD_ARGUMENTS;
  }
  return binding->tensor_count == (size_t)binding->function->tensor_count ? KILN_OK
                                                                          : KILN_BAD_ARGUMENTS;
}

static int32_t check_types(Binding *binding) {
  const DLTensor *const *next = binding->tensors;
  for (int i = 0; i < binding->function->parameter_count; i++) {
    const RuntimeParameter *parameter = &binding->parameters[i];
    for (int item = 0; item < tensors_in(parameter); item++) {
      const DLTensor *tensor = *next++;
      if (!tensor && !parameter->is_optional)
        return KILN_NULL_TENSOR;
      if (tensor && (tensor->dtype.code != parameter->code ||
                     tensor->dtype.bits != parameter->bits || tensor->dtype.lanes != 1))
        return KILN_BAD_TYPE;
    }
  }
  return KILN_OK;
}

// The bits of the nearest float of the parameter's type, with ties to even.
static int64_t round_real(const RuntimeParameter *parameter, double real) {
  enum { FRACTION = 52, BIAS = 1023 };
  uint64_t bits = 0;
  memcpy(&bits, &real, sizeof bits);
  if (parameter->bits == 64)
    return (int64_t)bits;
  int exponent_bits = parameter->code == kDLFloat && parameter->bits == 16 ? 5 : 8;
  int fraction = parameter->bits - 1 - exponent_bits;
  int least = 2 - (1 << (exponent_bits - 1));
  int exponent = (int)(bits << 1 >> (FRACTION + 1)) - BIAS;
  int shift = FRACTION - fraction + (exponent < least ? least - exponent : 0);
  uint64_t digits = (bits & ((UINT64_C(1) << FRACTION) - 1)) | UINT64_C(1) << FRACTION;
  uint64_t rounded = exponent > least ? (uint64_t)(exponent - least) << fraction : 0;
  if (shift < 64)
    rounded += (digits + (UINT64_C(1) << (shift - 1)) - 1 + (digits >> shift & 1)) >> shift;
  uint64_t infinity = ((UINT64_C(1) << exponent_bits) - 1) << fraction;
  if (rounded > infinity)
    rounded = infinity | (uint64_t)(__builtin_isnan(real) != 0) << (fraction - 1);
  return (int64_t)(bits >> 63 << (parameter->bits - 1) | rounded);
}

static int32_t read_numbers(Binding *binding) {
  for (int i = 0; i < binding->function->parameter_count; i++)
    binding->slots[i] = (Slot){binding->parameters[i].value,
                               binding->parameters[i].has_value || !binding->parameters[i].name};
  for (size_t i = 0; i < binding->number_count; i++) {
    kiln_number number = binding->numbers[i];
    int at = find_number(binding, number.name);
    const RuntimeParameter *parameter = &binding->parameters[at];
    if (parameter->code == kDLFloat || parameter->code == kDLBfloat)
      number.integer = round_real(parameter, number.integer ? (double)number.integer : number.real);
    else if (number.real != 0 || !holds_integer(parameter, number.integer))
      return KILN_BAD_TYPE;
    binding->slots[at] = (Slot){number.integer, true};
  }
  return KILN_OK;
}

// A dimension that is still unknown shapes only absent tensors, and is 0.
static int32_t check_attrs(Binding *binding) {
  for (int i = 0; i < binding->function->parameter_count; i++)
    if (binding->parameters[i].role == RUNTIME_ATTR && !binding->slots[i].is_known)
      return KILN_BAD_ARGUMENTS;
  return KILN_OK;
}

// Returns the number of steps that were passed, and leaves the status of the last that was taken.
static int bind(Binding *binding, int32_t *status) {
  static int32_t (*const steps[])(Binding *) = {check_names,
                                                check_types,
                                                read_numbers,
                                                DLPACK_SYMBOL(infer_numbers),
                                                DLPACK_SYMBOL(check_shapes),
                                                DLPACK_SYMBOL(check_strides),
                                                check_attrs};
  size_t passed = 0;
  while (passed < sizeof steps / sizeof *steps && (*status = steps[passed](binding)) == KILN_OK)
    passed++;
  return (int)passed;
}

// `spare` has as many slots as the binding. Two functions that both fit are a failure.
static int32_t choose_function(Binding *binding, bool is_gpu, Slot *spare) {
  const RuntimeFunction *functions = record_at(binding->op, binding->op->functions);
  int32_t verdict = KILN_BAD_DEVICE;
  int furthest = -1;
  for (int i = 0; i < binding->op->function_count; i++) {
    if (functions[i].is_gpu != is_gpu)
      continue;
    Binding trial = *binding;
    trial.function = &functions[i];
    trial.parameters = record_at(binding->op, functions[i].parameters);
    trial.slots = spare;
    int32_t status = KILN_OK;
    int passed = bind(&trial, &status);
    if (status == KILN_OK && verdict == KILN_OK)
      return KILN_BAD_ARGUMENTS;
    if (passed <= furthest)
      continue;
    spare = binding->slots;
    *binding = trial;
    furthest = passed;
    verdict = status;
  }
  return verdict;
}

static int32_t check_gpu(const kiln_context *context, AnyFunction *query, int device) {
  int32_t current = ((int32_t (*)(const kiln_context *))query)(context);
  return current < 0 ? -current : current == device ? KILN_OK : KILN_BAD_DEVICE;
}

RUNTIME_LINKAGE int32_t DLPACK_SYMBOL(dlpack)(const kiln_context *context,
                                              const DLTensor *const *tensors, size_t tensor_count,
                                              const kiln_number *numbers, size_t number_count,
                                              const RuntimeOp *op) {
  if ((tensor_count && !tensors) || (number_count && !numbers))
    return KILN_BAD_ARGUMENTS;
  const RuntimeFunction *functions = record_at(op, op->functions);
  AnyFunction *const *addresses = (AnyFunction *const *)record_at(op, op->addresses);
  int32_t most = 1;
  for (int i = 0; i < op->function_count; i++)
    most = functions[i].parameter_count > most ? functions[i].parameter_count : most;
  Slot *slots = alloca(2 * (size_t)most * sizeof *slots);
  Binding binding = {op, tensors, numbers, tensor_count, number_count, .slots = slots};
  int device = common_device(&binding);
  int32_t status = device == NO_DEVICE ? KILN_BAD_DEVICE
                                       : choose_function(&binding, device != ON_CPU, slots + most);
  if (status == KILN_OK && device != ON_CPU)
    status = check_gpu(context, addresses[op->function_count], device);
  if (status == KILN_OK)
    status = DLPACK_SYMBOL(check_overlaps)(&binding);
  if (status != KILN_OK)
    return status;
  return DLPACK_SYMBOL(call_bound)(&binding, context, addresses[binding.function - functions]);
}
