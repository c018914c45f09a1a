// The list of the tables, and the reader of their slots.
#include "frontends/onnx/operators.h"

#include <stdlib.h>
#include <string.h>

extern const Operator onnx_attention[], onnx_branches[], onnx_control[], onnx_convolutions[],
    onnx_elementwise[], onnx_gathers[], onnx_losses[], onnx_movement[], onnx_norms[],
    onnx_packing[], onnx_pools[], onnx_products[], onnx_quantization[], onnx_random[],
    onnx_recurrent[], onnx_reductions[], onnx_resize[], onnx_sampling[], onnx_sequences[],
    onnx_shapes[], onnx_signals[], onnx_sorting[], onnx_state[], microsoft_attention[],
    microsoft_fused[], microsoft_quantized[];

const Operator *const operator_tables[] = {
    onnx_attention,      onnx_branches, onnx_control,      onnx_convolutions,   onnx_elementwise,
    onnx_gathers,        onnx_losses,   onnx_movement,     onnx_norms,          onnx_packing,
    onnx_pools,          onnx_products, onnx_quantization, onnx_random,         onnx_recurrent,
    onnx_reductions,     onnx_resize,   onnx_sampling,     onnx_sequences,      onnx_shapes,
    onnx_signals,        onnx_sorting,  onnx_state,        microsoft_attention, microsoft_fused,
    microsoft_quantized, NULL};

static const char *take_word(Arena *arena, const char **at) {
  size_t length = strcspn(*at, ":=~?*@ ");
  *at += length;
  return arena_string(arena, *at - length, length);
}

static bool take_mark(const char **at, char mark) {
  bool is_there = **at == mark;
  *at += is_there;
  return is_there;
}

static const char *kind_of_default(const char *fallback) {
  if (strchr(fallback, '|'))
    return fallback;
  return strchr(fallback, '.') ? "float" : "int";
}

OperatorSlots read_slots(Arena *arena, const char *text) {
  OperatorSlots slots = {0};
  for (const char *at = text; *at; take_mark(&at, ' ')) {
    OperatorSlot slot = {.name = take_word(arena, &at)};
    slot.kind = take_mark(&at, ':') ? take_word(arena, &at) : "";
    if (take_mark(&at, '=')) {
      slot.fallback = take_word(arena, &at);
      slot.kind = kind_of_default(slot.fallback);
    }
    if (strchr(slot.kind, '|')) {
      slot.words = slot.kind;
      slot.kind = "string";
    }
    slot.broadcasts = take_mark(&at, '~');
    slot.is_optional = take_mark(&at, '?');
    slot.is_variadic = take_mark(&at, '*');
    slot.since = take_mark(&at, '@') ? strtol(take_word(arena, &at), NULL, 10) : 0;
    PUSH(arena, slots, slot);
  }
  return slots;
}
