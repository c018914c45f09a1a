// Small codes in a stream of bits along one axis. `size` codes are the digits of one number in the
// base `radix`, which takes `width` bits. The lowest digit and the lowest bit come first.
#include "frontends/onnx/site.h"

static void read_layout(Site *site) {
  bool has_bits = site_has(site, "bits");
  if (has_bits == site_has(site, "radix") || has_bits == site_has(site, "group_size"))
    site_refuse(site, "it needs either 'bits', or 'radix' and 'group_size'");
  site_require(site, "bits is None or 1 <= bits <= 8", "'bits' is from 1 to 8");
  site_run(site, "radix, size = (radix, group_size) if bits is None else (1 << bits, 1)");
  site_require(site, "2 <= radix <= 256 and size > 0",
               "its groups have digits, of 2 to 256 values");
  int64_t radix = site_integer(site, "radix");
  int64_t values = 1;
  for (int64_t left = site_integer(site, "size"); left; left--)
    if (__builtin_mul_overflow(values, radix, &values))
      site_refuse(site, "a group must fit in 63 bits; give a smaller 'group_size'");
  site_let_integer(site, "width", 64 - __builtin_clzll((uint64_t)values - 1));
  site_let_integer(site, "axis", site_axis(site, "axis", site_shape(site, "X").count));
  site_run(site, "X = moveaxis(X, axis, -1)\n"
                 "rows, others = X.shape[:-1], ((0, 0),) * (X.ndim - 1)\n"
                 "places = stack([radix ** i for i in range(size)])");
}

static void let_word(Site *site, DType type) {
  if (type != TYPE_U8 && type != TYPE_U32)
    site_refuse(site, "its words must be u8 or u32, not %s", type_name(type));
  site_let_type(site, "U", type);
  site_let_integer(site, "word", (int64_t)type_bytes(type) * 8);
  site_run(site,
           "groups = (count + size - 1) // size; words = (groups * width + word - 1) // word");
}

static Object import_pack(Site *site) {
  read_layout(site);
  site_run(site, "count = X.shape[-1]");
  let_word(site, site_type(site, "output_type"));
  return site_formula(site);
}

static Object import_unpack(Site *site) {
  read_layout(site);
  site_let(site, "count", value_of_index(builder_extent(site->builder, site_size(site, "count"))));
  let_word(site, site_value(site, "X").type);
  site_require(site, "X.shape[-1] == words", "'X' has the words for 'count' codes");
  return site_formula(site);
}

#define LAYOUT_ATTRIBUTES "axis=-1 bits:int? group_size:int? radix:int?"

// clang-format off
const Operator onnx_packing[] = {
  {"Pack", 29, "X:integer", LAYOUT_ATTRIBUTES " output_type=2", import_pack,
   "_pack_digits"},
  {"Unpack", 29, "X:integer count:index", LAYOUT_ATTRIBUTES, import_unpack,
   "_unpack_digits"},
  {0},
};
// clang-format on
