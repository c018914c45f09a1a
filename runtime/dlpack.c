// The DLPack entry of every op. Each of the op's functions for the tensors' device is taken through
// the steps of a binding. If none passes them all, the one that came furthest gives the status.

#include "runtime/binding.h"
#include "runtime/libc.h"

typedef void AnyFunction(void);

enum { NO_DEVICE = -2, ON_CPU = -1 };

// The number of a GPU, or one of the above.
static int device_of(const DLTensor *tensor) {
  DLDeviceType type = tensor->device.device_type;
  if (type == kDLCPU || type == kDLCUDAHost)
    return ON_CPU;
  bool is_gpu = (type == kDLCUDA || type == kDLCUDAManaged) && tensor->device.device_id >= 0;
  return is_gpu ? tensor->device.device_id : NO_DEVICE;
}

static int common_device(const ShapeBinding *binding) {
  const DLTensor *first = NULL;
  for (size_t i = 0; i < binding->tensor_count; i++) {
    const DLTensor *tensor = binding->tensors[i];
    first = first ? first : tensor;
    if (tensor && device_of(tensor) != device_of(first))
      return NO_DEVICE;
  }
  return first ? device_of(first) : ON_CPU;
}

static int find_number(const ShapeBinding *binding, const char *name) {
  for (int i = 0; name && i < binding->function->parameter_count; i++)
    if (binding->parameters[i].name &&
        strcmp(record_at(binding->op, binding->parameters[i].name), name) == 0)
      return i;
  return -1;
}

static int32_t check_names(ShapeBinding *binding) {
  for (size_t i = 0; i < binding->number_count; i++) {
    int at = find_number(binding, binding->numbers[i].name);
    if (at < 0 || (binding->parameters[at].role == RUNTIME_GENERIC &&
                   binding->parameters[at].value != binding->numbers[i].integer))
      return KILN_BAD_ARGUMENTS;
  }
  return binding->tensor_count == (size_t)binding->function->tensor_count ? KILN_OK
                                                                          : KILN_BAD_ARGUMENTS;
}

static int32_t check_types(ShapeBinding *binding) {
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
  __builtin_memcpy(&bits, &real, sizeof bits);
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

static int32_t read_numbers(ShapeBinding *binding) {
  for (int i = 0; i < binding->function->parameter_count; i++)
    binding->slots[i] =
        (QuerySlot){binding->parameters[i].value,
                    .is_known = binding->parameters[i].has_value || !binding->parameters[i].name};
  for (size_t i = 0; i < binding->number_count; i++) {
    kiln_number number = binding->numbers[i];
    int at = find_number(binding, number.name);
    const RuntimeParameter *parameter = &binding->parameters[at];
    if (parameter->code == kDLFloat || parameter->code == kDLBfloat)
      number.integer = round_real(parameter, number.integer ? (double)number.integer : number.real);
    else if (number.real != 0 || !holds_integer(parameter, number.integer))
      return KILN_BAD_TYPE;
    binding->slots[at] = (QuerySlot){number.integer, .is_known = true};
  }
  return KILN_OK;
}

// A dimension that is still unknown shapes only absent tensors, and is 0.
static int32_t check_attrs(ShapeBinding *binding) {
  for (int i = 0; i < binding->function->parameter_count; i++)
    if (binding->parameters[i].role == RUNTIME_ATTR && !binding->slots[i].is_known)
      return KILN_BAD_ARGUMENTS;
  return KILN_OK;
}

// Returns the number of steps that were passed, and leaves the status of the last that was taken.
static int bind(ShapeBinding *binding, int32_t *status) {
  static int32_t (*const steps[])(ShapeBinding *) = {check_names,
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
static int32_t choose_function(ShapeBinding *binding, bool is_gpu, QuerySlot *spare) {
  const RuntimeFunction *functions = record_at(binding->op, binding->op->functions);
  int32_t verdict = KILN_BAD_DEVICE;
  int furthest = -1;
  for (int i = 0; i < binding->op->function_count; i++) {
    if (functions[i].is_gpu != is_gpu)
      continue;
    ShapeBinding trial = *binding;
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

static AnyFunction *address_at(const RuntimeOp *op, int32_t position) {
  return ((AnyFunction *const *)record_at(op, op->addresses))[position];
}

static int32_t check_gpu(const kiln_context *context, const RuntimeOp *op, int device) {
  int32_t current =
      ((int32_t (*)(const kiln_context *))address_at(op, op->function_count))(context);
  return current < 0 ? -current : current == device ? KILN_OK : KILN_BAD_DEVICE;
}

// To the function NULL means absent, so an empty tensor without data is given an address, which
// nothing reads. Says whether the tensor has the data that it needs.
static bool find_address(const DLTensor *tensor, uintptr_t *address) {
  enum { ALIGNED_ADDRESS = 4096 };
  if (!tensor || tensor->data) {
    *address = tensor ? (uintptr_t)tensor->data + tensor->byte_offset : 0;
    return true;
  }
  *address = ALIGNED_ADDRESS;
  for (int i = 0; i < tensor->ndim; i++)
    if (!tensor->shape[i])
      return true;
  return false;
}

// The words of lists point into `addresses`.
static int32_t pack_words(ShapeBinding *binding, uintptr_t *addresses, uint64_t *words) {
  for (int i = 0, next = 0; i < binding->function->parameter_count; i++) {
    const RuntimeParameter *parameter = &binding->parameters[i];
    words[i] = parameter->items ? (uintptr_t)&addresses[next] : (uint64_t)binding->slots[i].value;
    for (int item = 0; item < tensors_in(parameter); item++, next++) {
      if (!find_address(binding->tensors[next], &addresses[next]))
        return KILN_NULL_TENSOR;
      words[i] = parameter->items ? words[i] : addresses[next];
    }
  }
  return DLPACK_SYMBOL(check_overlaps)(binding, addresses);
}

RUNTIME_LINKAGE int32_t DLPACK_SYMBOL(dlpack_with)(const kiln_context *context,
                                                   const DLTensor *const *tensors,
                                                   size_t tensor_count, const kiln_number *numbers,
                                                   size_t number_count, const RuntimeOp *op,
                                                   RuntimeCaller *caller, const void *state) {
  if (context && context->size == QUERY_MARK)
    return (int32_t)DLPACK_SYMBOL(answer)((RuntimeQuery *)context, tensors, op);
  if ((tensor_count && !tensors) || (number_count && !numbers))
    return KILN_BAD_ARGUMENTS;
  const RuntimeFunction *functions = record_at(op, op->functions);
  int32_t most = 1;
  for (int i = 0; i < op->function_count; i++)
    most = functions[i].parameter_count > most ? functions[i].parameter_count : most;
  QuerySlot *slots = __builtin_alloca(2 * (size_t)most * sizeof *slots);
  ShapeBinding binding = {op, tensors, numbers, tensor_count, number_count, .slots = slots};
  int device = common_device(&binding);
  int32_t status = device == NO_DEVICE ? KILN_BAD_DEVICE
                                       : choose_function(&binding, device != ON_CPU, slots + most);
  if (status == KILN_OK && device != ON_CPU)
    status = check_gpu(context, op, device);
  if (status != KILN_OK)
    return status;
  uint64_t *words = __builtin_alloca((size_t)most * sizeof *words);
  uintptr_t *addresses = __builtin_alloca((tensor_count + 1) * sizeof *addresses);
  status = pack_words(&binding, addresses, words);
  return status == KILN_OK ? caller(state, (int32_t)(binding.function - functions), context, words)
                           : status;
}

static int32_t call_packed(const void *op, int32_t function, const kiln_context *context,
                           const uint64_t *words) {
  return ((int32_t (*)(const kiln_context *, const uint64_t *))address_at(op, function))(context,
                                                                                         words);
}

RUNTIME_LINKAGE int32_t DLPACK_SYMBOL(dlpack)(const kiln_context *context,
                                              const DLTensor *const *tensors, size_t tensor_count,
                                              const kiln_number *numbers, size_t number_count,
                                              const RuntimeOp *op) {
  return DLPACK_SYMBOL(dlpack_with)(context, tensors, tensor_count, numbers, number_count, op,
                                    call_packed, op);
}
