// These names mean a built-in function even where an op has them. The list is closed: a function
// that is added later comes after the ops, so that no description changes its meaning.
#include <string.h>

#include "frontends/lang/builtins.h"

const char reserved_functions[] =
    " abs absolute acos acosh add aligned all amax amin any arange arccos arccosh arcsin arcsinh "
    "arctan arctan2 arctanh argmax argmin argwhere around asin asinh astype atan atan2 atanh "
    "bitcast bitwise_and bitwise_not bitwise_or bitwise_xor broadcast_to cbrt ceil clip concat "
    "concatenate copy copysign cos cosh cumprod cumsum deg2rad degrees divide dot einsum equal "
    "erf exp exp2 expand_dims expm1 eye fabs fix flatnonzero flatten flip floor floor_divide "
    "fmax fmin fmod full full_like greater greater_equal hypot inner invert isfinite isinf isnan "
    "isneginf isposinf isscalar left_shift len less less_equal linspace log log10 log1p log2 "
    "logaddexp logical_and logical_not logical_or logical_xor matmul max maximum mean min "
    "minimum mod moveaxis multiply nan_to_num negative nonzero not_equal ones ones_like outer "
    "pad permute_dims positive pow power prod rad2deg radians ravel reciprocal remainder repeat "
    "reshape right_shift rint roll round rsqrt sigmoid sign signbit sin sinh split sqrt square "
    "squeeze stack std subtract sum swapaxes take take_along_axis tan tanh tile transpose tril "
    "triu true_divide trunc var where zeros zeros_like ";

bool is_reserved_function(const char *name) {
  size_t length = strlen(name);
  for (const char *at = reserved_functions; (at = strstr(at, name)); at++)
    if (at[-1] == ' ' && at[length] == ' ')
      return true;
  return false;
}
