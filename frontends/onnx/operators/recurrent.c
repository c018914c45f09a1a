// Recurrent layers, whose steps are written out. A step sees `x`, the input's product with
// the weights, and updates the state `h` and `c`.
#include "frontends/onnx/operators/recurrent.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "frontends/onnx/operators/movement.h"
#include "ir/functions/literals.h"
#include "ir/functions/movement.h"

enum { MOST_STEPS = 1000, MOST_ACTIVATIONS = 3, NODES_IN_A_STEP = 8 };

typedef struct Activation {
  const char *name, *formula; // of `v`
  double alpha, beta;         // the defaults; NAN where it takes none
} Activation;

static const Activation known_activations[] = {
    {"Relu", "relu(v)", NAN, NAN},
    {"Tanh", "tanh(v)", NAN, NAN},
    {"Sigmoid", "sigmoid(v)", NAN, NAN},
    {"Affine", "alpha * v + beta", 1, 0},
    {"LeakyRelu", "leaky_relu(v, negative_slope=alpha)", 0.01, NAN},
    {"ThresholdedRelu", "where(v > alpha, v, 0)", 1, NAN},
    {"ScaledTanh", "alpha * tanh(beta * v)", 1, 1},
    {"HardSigmoid", "np.clip(alpha * v + beta, 0, 1)", 0.2, 0.5},
    {"Elu", "elu(v, alpha=alpha)", 1, NAN},
    {"Softsign", "softsign(v)", NAN, NAN},
    {"Softplus", "logaddexp(v, 0)", NAN, NAN},
};

typedef struct Layer Layer;

typedef struct Cell {
  int gates;
  const char *activations; // the defaults, as a tuple
  void (*step)(const Layer *layer);
} Cell;

// One direction of a layer.
struct Layer {
  Site *site;
  Activation activations[MOST_ACTIVATIONS];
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

// The alphas and betas go, in order, to the activations that take them.
static void read_activations(Site *site, Cell cell, Layer *layers, int directions) {
  Objects names = site_evaluate(site, cell.activations).tuple;
  int each = names.count;
  if (site_has(site, "activations"))
    names = site_evaluate(site, "activations").tuple;
  if (site_has(site, "activations") && names.count != 2 * each)
    site_require_count(site, "activations", names.count, directions * each);
  Numbers alphas = site_numbers(site, "activation_alpha");
  Numbers betas = site_numbers(site, "activation_beta");
  for (int i = 0; i < directions * each; i++) {
    Activation activation = find_activation(site, names.items[i % names.count].string);
    take_setting(&activation.alpha, &alphas);
    take_setting(&activation.beta, &betas);
    layers[i / each].site = site;
    layers[i / each].activations[i % each] = activation;
  }
}

static void activate(const Layer *layer, int number, const char *name, Value value) {
  Site *site = layer->site;
  Activation activation = layer->activations[number];
  site_let(site, "v", value);
  site_let(site, "alpha", literal_float(site->builder, activation.alpha));
  site_let(site, "beta", literal_float(site->builder, activation.beta));
  site_let(site, name, site_value(site, activation.formula));
}

static void open_gate(const Layer *layer, int number, const char *name, const char *formula) {
  Site *site = layer->site;
  site_let(site, "v", site_value(site, formula));
  activate(layer, number, name, site_value(site, "v if clip is None else np.clip(v, -clip, clip)"));
}

static void step_plain(const Layer *layer) {
  open_gate(layer, 0, "h", "x + h @ r.T + rb");
}

static void step_gated(const Layer *layer) {
  site_run(layer->site, "xz, xr, xh = split(x, 3, 1)\n"
                        "hz, hr = split(h @ r[:2 * H].T + rb[:2 * H], 2, 1)");
  open_gate(layer, 0, "keep", "xz + hz");
  open_gate(layer, 0, "reset", "xr + hr");
  open_gate(layer, 1, "fresh",
            "xh + (reset * (h @ r[2 * H:].T + rb[2 * H:]) if linear_before_reset "
            "else (reset * h) @ r[2 * H:].T + rb[2 * H:])");
  site_run(layer->site, "h = (1 - keep) * fresh + keep * h");
}

static void step_memory(const Layer *layer) {
  Site *site = layer->site;
  site_run(site, "gi, go, gf, gc = split(x + h @ r.T + rb, 4, 1)");
  open_gate(layer, 0, "admit", "gi if P is None else gi + P[d, :H] * c");
  open_gate(layer, 0, "keep", "gf if P is None else gf + P[d, 2 * H:] * c");
  open_gate(layer, 1, "fresh", "gc");
  site_run(site, "c = (1 - admit if input_forget else keep) * c + admit * fresh");
  open_gate(layer, 0, "show", "go if P is None else go + P[d, H:2 * H] * c");
  activate(layer, 2, "shown", site_value(site, "c"));
  site_run(site, "h = show * shown");
}

// Beyond a sequence's length its state stays, and its results are zero.
static Value run_direction(const Layer *layer, Cell cell, int steps, bool is_reversed) {
  Site *site = layer->site;
  site_run(site, "r, rb, inputs = R[d], B[d, G * H:], X @ W[d].T + B[d, :G * H]\n"
                 "h = zeros((X.shape[1], H), T) if initial_h is None else initial_h[d]\n"
                 "c = zeros((X.shape[1], H), T) if initial_c is None else initial_c[d]");
  Values results = {NEW_ARRAY(site->ir->arena, Value, steps), .count = steps};
  for (int i = 0; i < steps; i++) {
    int t = is_reversed ? steps - 1 - i : i;
    site_let_integer(site, "t", t);
    site_run(site, "x, old_h, old_c = inputs[t], h, c");
    cell.step(layer);
    site_run(
        site,
        "y = h\n"
        "if sequence_lens is not None:\n"
        "  goes_on = t < sequence_lens[:, None]\n"
        "  y, h, c = where(goes_on, h, 0), where(goes_on, h, old_h), where(goes_on, c, old_c)");
    results.items[t] = site_value(site, "y");
  }
  return value_stack(site->builder, results, 0);
}

int count_steps(Site *site, const char *formula, int least, int directions) {
  int64_t steps = site_integer(site, formula);
  if (steps < least || steps > MOST_STEPS)
    site_refuse(site,
                "it has %" PRId64 " steps, and kiln writes out from %d to %d; call it on pieces "
                "of the sequence, and pass its state on",
                steps, least, MOST_STEPS);
  spend_nodes(site->importer, (int)steps * directions * NODES_IN_A_STEP);
  return (int)steps;
}

static Object import_layer(Site *site, Cell cell) {
  static const char *const with_three_axes[] = {"X", "W", "R", "initial_h", "initial_c"};
  for (int i = 0; i < COUNT_OF(with_three_axes); i++)
    site_require_rank(site, with_three_axes[i], 3, 3);
  site_require_rank(site, "B", 2, 2);
  site_require_rank(site, "P", 2, 2);
  site_require_rank(site, "sequence_lens", 1, 1);
  int directions = site_holds(site, "direction == 'bidirectional'") ? 2 : 1;
  site_let_integer(site, "G", cell.gates);
  site_let_integer(site, "D", directions);
  site_run(site, "H = R.shape[2]\n"
                 "B = zeros((D, 2 * G * H), T) if B is None else B\n"
                 "if layout:\n"
                 "  X, initial_h, initial_c = [None if s is None else swapaxes(s, 0, 1)"
                 "                             for s in (X, initial_h, initial_c)]");
  site_require(site,
               "W.shape[:2] == R.shape[:2] == (D, G * H) and B.shape == (D, 2 * G * H) and "
               "(hidden_size is None or hidden_size == H)",
               "its weights suit its size and directions");
  Layer layers[2];
  read_activations(site, cell, layers, directions);
  int steps = count_steps(site, "X.shape[0]", 1, directions);
  site_run(site, "Y, Y_h, Y_c = (), (), ()");
  for (int d = 0; d < directions; d++) {
    site_let_integer(site, "d", d);
    bool is_reversed = d || site_holds(site, "direction == 'reverse'");
    site_let(site, "y", run_direction(&layers[d], cell, steps, is_reversed));
    site_run(site, "Y, Y_h, Y_c = Y + (y,), Y_h + (h,), Y_c + (c,)");
  }
  return site_evaluate(site, "Y, states = stack(Y, 1), 1 if layout else 0\n"
                             "Y = moveaxis(Y, 2, 0) if layout else Y\n"
                             "(Y, stack(Y_h, states), stack(Y_c, states))[:3 if G == 4 else 2]");
}

static Object import_plain(Site *site) {
  site_run(site, "initial_c = None");
  return import_layer(site, (Cell){1, "('Tanh',)", step_plain});
}

static Object import_gated(Site *site) {
  site_run(site, "initial_c = None");
  return import_layer(site, (Cell){3, "('Sigmoid', 'Tanh')", step_gated});
}

static Object import_memory(Site *site) {
  return import_layer(site, (Cell){4, "('Sigmoid', 'Tanh', 'Tanh')", step_memory});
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
