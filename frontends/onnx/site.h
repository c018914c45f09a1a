// One node while its operator is applied. Its inputs and attributes are names in formulas, and each
// `formula` here is evaluated with them; usually it is just one of the names.
#ifndef KILN_FRONTENDS_ONNX_SITE_H
#define KILN_FRONTENDS_ONNX_SITE_H

#include "frontends/onnx/graph.h"
#include "frontends/onnx/operators.h"

struct Site {
  Importer *importer;
  Frame *frame;
  const NodeProto *node;
  const Operator *row;
  const Map *attributes;
  Ir *ir;
  Builder *builder; // the scope's
  Scope scope;
};

// The node's outputs, or as many of them as there can be.
Objects apply_row(Frame *frame, const NodeProto *node, const Operator *row, Objects inputs,
                  const Map *attributes);

// The first output of one of ONNX's own operators, for a tuple of inputs and the node's attributes.
Object site_apply(Site *site, const char *name, const char *inputs);

#define site_refuse(site, ...) importer_refuse((site)->importer, __VA_ARGS__)

bool site_has(const Site *site, const char *name);
bool site_wants(const Site *site, int output);
const GraphProto *site_graph(const Site *site, const char *name);

Object site_evaluate(Site *site, const char *formula);
void site_run(Site *site, const char *statements);
Value site_value(Site *site, const char *formula);
Shape site_shape(Site *site, const char *formula);
DType site_type(Site *site, const char *name); // from ONNX's number

// These are worked out at compile time. A list is any tensor, flattened, or empty for None.
typedef LIST(const Index *) Sizes;
typedef LIST(int64_t) Integers;
typedef LIST(double) Numbers;

bool site_holds(Site *site, const char *formula);
bool site_flag(Site *site, const char *name); // false if there is no such thing
const Index *site_size(Site *site, const char *formula);
int64_t site_integer(Site *site, const char *formula);
double site_number(Site *site, const char *formula);
Sizes site_sizes(Site *site, const char *formula);
Integers site_integers(Site *site, const char *formula);
Numbers site_numbers(Site *site, const char *formula);

// Positions among `rank` axes, which are distinct and may count from the end. None lists them all.
int site_axis(Site *site, const char *formula, int rank);
Integers site_axes(Site *site, const char *name, int rank);
AxisSet axis_set_of(Integers axes);

int site_count(Site *site, const char *formula); // of a list

// As `site_sizes`, but an element that is read from the data becomes a length of at most `most`,
// which may be NULL.
Sizes site_open_sizes(Site *site, const char *formula, const Index *most);

// Sizes that are checked not to be negative, and that may be read from the data.
const Index *site_extent(Site *site, const char *formula);
Shape site_extents(Site *site, const char *formula);

// That each dimension is at least 1. No general body is made for what only an empty input changes.
const Facts *site_no_empty_dimensions(const Site *site);

// Checks on entry, whichever branch the node is in, a condition that the usual body assumes.
void site_assume(Site *site, const Expr *condition, const char *reason);

// Checks a condition on sizes and attributes: now if it can, and else in the call.
void site_require(Site *site, const char *formula, const char *reason);
void site_require_rank(Site *site, const char *name, int least, int most);
void site_require_count(Site *site, const char *name, int count, int wanted);

// A value as the site's type `U`. Short integers wrap or saturate, and floats of 8 bits saturate
// unless the site's `saturate` is 0.
Object site_convert(Site *site, const char *formula, int short_bits, bool wraps);

// Each defines a name for later formulas.
void site_let(Site *site, const char *name, Value value);
void site_let_type(Site *site, const char *name, DType type);
void site_let_integer(Site *site, const char *name, int64_t number);
void site_let_shape(Site *site, const char *name, const Shape *shape); // as a tuple
void site_let_axes(Site *site, const char *name, AxisSet axes);        // as a tuple

// What an `import` returns.
Object site_result(const Site *site, Value value);
Object site_results(const Site *site, Values values);
Object site_formula(Site *site); // the row's

#endif
