// Where a CUDA toolkit is installed, compiling this holds kiln's declarations to NVIDIA's.
#include "tests/cuda/driver/api.h"

#ifdef HAS_CUDA_HEADER
#include <cuda.h>

#define TEXT_OF(symbol) #symbol

#define CHECK_CONSTANT(ours, theirs, value) _Static_assert((int)(theirs) == (value), #theirs);

// cuda.h makes a name a macro when a newer version of the function replaces it.
#define CHECK_FUNCTION(symbol, ...)                                                                \
  _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), CudaResult(__VA_ARGS__)),        \
                 #symbol " has another type");                                                     \
  _Static_assert(sizeof #symbol == sizeof TEXT_OF(symbol), #symbol " has a newer version");

#define CHECK_FIELD(ours, theirs)                                                                  \
  _Static_assert(offsetof(CudaPoolProperties, ours) == offsetof(CUmemPoolProps, theirs), #theirs)

CUDA_CONSTANTS(CHECK_CONSTANT)
CUDA_FUNCTIONS(CHECK_FUNCTION)
CUDA_LATER_FUNCTIONS(CHECK_FUNCTION)
STAND_IN_CONSTANTS(CHECK_CONSTANT)
#if CUDA_VERSION >= 13000
STAND_IN_FUNCTIONS(CHECK_FUNCTION)
#endif

_Static_assert(sizeof(CudaPoolProperties) == sizeof(CUmemPoolProps), "CUmemPoolProps");
CHECK_FIELD(allocation_type, allocType);
CHECK_FIELD(handle_types, handleTypes);
CHECK_FIELD(location_type, location.type);
CHECK_FIELD(device, location.id);
#endif
