// Recurrent layers. Each direction is a call of `_recur`, in the standard library.
#include <math.h>
#include <strings.h>

#include "frontends/onnx/site.h"
#include "ir/numpy/literals.h"

typedef struct Activation {
  const char *name;
  double alpha, beta; // the defaults; NAN where it takes none
} Activation;

static const Activation known_activations[] = {
    {"Relu", NAN, NAN},     {"Tanh", NAN, NAN},        {"Sigmoid", NAN, NAN},
    {"Affine", 1, 0},       {"LeakyRelu", 0.01, NAN},  {"ThresholdedRelu", 1, NAN},
    {"ScaledTanh", 1, 1},   {"HardSigmoid", 0.2, 0.5}, {"Elu", 1, NAN},
    {"Softsign", NAN, NAN}, {"Softplus", NAN, NAN},
};

static Activation find_activation(Site *site, const char *name) {
  for (int i = 0; i < COUNT_OF(known_activations); i++)
    if (strcasecmp(known_activations[i].name, name) == 0)
      return known_activations[i];
  site_refuse(site, "there is no activation '%s'", name);
}

static void take_setting(double *setting, Numbers *given) {
  if (isnan(*setting) || !given->count)
    return;
  *setting = *given->items++;
  given->count--;
}

// Defines `functions`, with those of one direction after those of the other. The alphas and betas
// go, in order, to the activations that take them.
static void read_activations(Site *site, const char *defaults, int directions) {
  Objects names = site_evaluate(site, defaults).tuple;
  int each = names.count;
  if (site_has(site, "activations"))
    names = site_evaluate(site, "activations").tuple;
  if (site_has(site, "activations") && names.count != 2 * each)
    site_require_count(site, "activations", names.count, directions * each);
  Numbers alphas = site_numbers(site, "activation_alpha");
  Numbers betas = site_numbers(site, "activation_beta");
  site_run(site, "functions = ()");
  for (int i = 0; i < directions * each; i++) {
    Activation activation = find_activation(site, names.items[i % names.count].string);
    take_setting(&activation.alpha, &alphas);
    take_setting(&activation.beta, &betas);
    site_let(site, "alpha", literal_float(site->builder, activation.alpha));
    site_let(site, "beta", literal_float(site->builder, activation.beta));
    site_run(site, arena_format(site->ir->arena, "functions = functions + (('%s', alpha, beta),)",
                                activation.name));
  }
}

static Object import_layer(Site *site, int gates, const char *activations) {
  static const char *const with_three_axes[] = {"X", "W", "R", "initial_h", "initial_c"};
  for (int i = 0; i < COUNT_OF(with_three_axes); i++)
    site_require_rank(site, with_three_axes[i], 3, 3);
  site_require_rank(site, "B", 2, 2);
  site_require_rank(site, "P", 2, 2);
  site_require_rank(site, "sequence_lens", 1, 1);
  int directions = site_holds(site, "direction == 'bidirectional'") ? 2 : 1;
  site_let_integer(site, "G", gates);
  site_let_integer(site, "D", directions);
  site_run(site, "H = R.shape[2]\n"
                 "sequence_lens = None if sequence_lens is None else i64(sequence_lens)\n"
                 "if layout:\n"
                 "  X, initial_h, initial_c = [None if s is None else swapaxes(s, 0, 1)"
                 "                             for s in (X, initial_h, initial_c)]");
  site_require(site,
               "W.shape[:2] == R.shape[:2] == (D, G * H) and "
               "(B is None or B.shape == (D, 2 * G * H)) and "
               "(hidden_size is None or hidden_size == H)",
               "its weights suit its size and directions");
  site_require(site, "W.shape[2] == X.shape[2]", "'W' has a column for each element of an input");
  site_require(site,
               "(initial_h is None or initial_h.shape == (D, X.shape[1], H)) and "
               "(initial_c is None or initial_c.shape == (D, X.shape[1], H)) and "
               "(sequence_lens is None or sequence_lens.shape[0] == X.shape[1]) and "
               "(P is None or P.shape == (D, 3 * H))",
               "its states, lengths and peepholes suit its size, batch and directions");
  read_activations(site, activations, directions);
  site_run(site, "_recur_in_directions");
  return site_evaluate(site, "(result, last_h, last_c)[:3 if G == 4 else 2]");
}

static Object import_plain(Site *site) {
  site_run(site, "initial_c, P, input_forget, linear_before_reset = None, None, 0, 0");
  return import_layer(site, 1, "('Tanh',)");
}

static Object import_gated(Site *site) {
  site_run(site, "initial_c, P, input_forget = None, None, 0");
  return import_layer(site, 3, "('Sigmoid', 'Tanh')");
}

static Object import_memory(Site *site) {
  site_run(site, "linear_before_reset = 0");
  return import_layer(site, 4, "('Sigmoid', 'Tanh', 'Tanh')");
}

#define LAYER_INPUTS "X:float W R B? sequence_lens:index? initial_h?"
#define LAYER_ATTRIBUTES                                                                           \
  "activation_alpha:floats? activation_beta:floats? activations:strings? clip:float? "             \
  "direction=forward|reverse|bidirectional hidden_size:int? layout=0@14"

// clang-format off
const Operator onnx_recurrent[] = {
  {"RNN", 7, LAYER_INPUTS, LAYER_ATTRIBUTES, .import = import_plain},
  {"GRU", 7, LAYER_INPUTS, LAYER_ATTRIBUTES " linear_before_reset=0", .import = import_gated},
  {"LSTM", 7, LAYER_INPUTS " initial_c? P?", LAYER_ATTRIBUTES " input_forget=0",
   .import = import_memory},
  {0},
};
// clang-format on
