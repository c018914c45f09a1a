// The schema of a description: which keys there are, and what each holds.
#include "frontends/yaml/schema.h"

#include <string.h>

#include "frontends/lang/declarations.h"
#include "frontends/lang/parser.h"
#include "frontends/lang/steering.h"
#include "frontends/yaml/body.h"
#include "frontends/yaml/consts.h"
#include "frontends/yaml/schedule.h"
#include "frontends/yaml/settings.h"
#include "ir/tensor/function.h"

enum { MAX_COMBINATIONS = 256, MAX_ENTRIES = 1000 };

// Top-level keys that start with this are the user's own.
#define SPARE_PREFIX "x-"

typedef struct Description {
  Diagnostics *diagnostics;
  Arena *arena;
  Vfs *vfs;
  Outline outline;
  OpSyntax op;
} Description;

typedef struct Key {
  const char *name;
  void (*read)(Description *description, const Yaml *value);
} Key;

static const Snippet *expect_scalar(const Description *description, const Yaml *node,
                                    const char *wanted) {
  if (node->kind != YAML_SCALAR)
    fail(description->diagnostics, node->position, "expected %s%s", wanted,
         node->kind == YAML_MAPPING ? "; quote text that holds ': ', or write it under '|'" : "");
  return &node->scalar;
}

static void expect_mapping(const Description *description, const Yaml *node, const char *wanted) {
  bool has_dashes = node->kind == YAML_LIST && node->entries.count &&
                    node->entries.items[0].value->kind == YAML_MAPPING;
  yaml_refuse_no_break_space(description->diagnostics, node);
  if (node->kind != YAML_MAPPING && node->kind != YAML_EMPTY)
    fail(description->diagnostics, node->position, "expected %s%s", wanted,
         has_dashes ? "; remove each '- '" : "");
}

static void limit_entries(const Description *description, const Yaml *node) {
  if (node->entries.count > MAX_ENTRIES)
    fail(description->diagnostics, node->position, "this may have at most %d entries", MAX_ENTRIES);
}

// A list, or else the list of the one node.
static Yaml as_list(const Description *description, const Yaml *node) {
  if (node->kind == YAML_LIST || node->kind == YAML_EMPTY)
    return *node;
  Yaml list = {.kind = YAML_LIST, .position = node->position};
  PUSH(description->arena, list.entries, (YamlEntry){NULL, node});
  return list;
}

static const char *read_name(const Description *description, const Yaml *node) {
  const char *name = expect_scalar(description, node, "a name")->text;
  yaml_refuse_no_break_space(description->diagnostics, node);
  if (!is_identifier(name))
    fail(description->diagnostics, node->position, "'%s' cannot be a name; %s", name,
         strchr(name, ':')
             ? "put a space after the colon"
             : "use ASCII letters, digits and '_', start with no digit, and avoid keywords");
  return name;
}

// One entry of a mapping that may have these keys.
typedef struct KeyReading {
  Description *description;
  const Key *keys;
  int count;
  YamlEntry entry;
} KeyReading;

static _Noreturn void refuse_key(const KeyReading *reading) {
  const Description *description = reading->description;
  const Yaml *key = reading->entry.key;
  yaml_refuse_no_break_space(description->diagnostics, key);
  Suggestion suggestion = {.word = key->scalar.text};
  Text all = {.arena = description->arena};
  for (const Key *known = reading->keys; known < reading->keys + reading->count; known++) {
    suggestion_offer(&suggestion, known->name);
    text_format(&all, "%s%s", all.length ? ", " : "; the keys here are ", known->name);
  }
  if (reading->entry.value->has_anchor)
    text_put(&all, "; keep anchors under a top-level key that starts with '" SPARE_PREFIX "'");
  fail(description->diagnostics, key->position, "unknown key '%s'%s", key->scalar.text,
       suggestion.best ? suggestion_text(&suggestion, description->arena) : text_string(&all));
}

static void read_key(void *state) {
  const KeyReading *reading = state;
  const Key *key = reading->keys;
  while (strcmp(key->name, reading->entry.key->scalar.text) != 0)
    if (++key == reading->keys + reading->count)
      refuse_key(reading);
  key->read(reading->description, reading->entry.value);
}

// No key's syntax depends on another's, so the mistakes of all are reported.
static void read_keys(Description *description, const Yaml *mapping, const Key *keys, int count) {
  bool are_valid = true;
  FOR_EACH (entry, mapping->entries)
    are_valid &= diagnostics_try(description->diagnostics, read_key,
                                 &(KeyReading){description, keys, count, entry});
  if (!are_valid)
    give_up(description->diagnostics);
}

static void read_doc(Description *description, const Yaml *value) {
  if (value->kind == YAML_EMPTY)
    return;
  const Snippet *doc = expect_scalar(description, value, "a sentence on the op");
  size_t length = (size_t)doc->length;
  while (length && doc->text[length - 1] == '\n')
    length--;
  description->op.doc = arena_string(description->arena, doc->text, length);
}

static void read_generics(Description *description, const Yaml *value) {
  expect_mapping(description, value, "names with their values, as in {T: [f32, bf16]}");
  limit_entries(description, value);
  size_t combinations = 1;
  FOR_EACH (entry, value->entries) {
    GenericSyntax generic = {read_name(description, entry.key), .position = entry.key->position};
    Yaml list = as_list(description, entry.value);
    FOR_EACH (item, list.entries)
      PUSH(description->arena, generic.values,
           parse_expression(description->diagnostics,
                            expect_scalar(description, item.value, "a type or an integer")));
    if (!generic.values.count)
      fail(description->diagnostics, generic.position, "'%s' needs values, as in [f32, bf16]",
           generic.name);
    combinations *= (size_t)generic.values.count;
    if (combinations > MAX_COMBINATIONS)
      fail(description->diagnostics, generic.position,
           "an op's generics may have at most %d combinations; make a size a dimension instead",
           MAX_COMBINATIONS);
    PUSH(description->arena, description->op.generics, generic);
  }
}

static Declarations read_declarations(const Description *description, const Yaml *value,
                                      const char *example) {
  const char *wanted = arena_format(description->arena, "a name and its type, as in '%s'", example);
  expect_mapping(description, value, wanted);
  limit_entries(description, value);
  Declarations declarations = {0};
  FOR_EACH (entry, value->entries) {
    Declaration declaration = {read_name(description, entry.key), .position = entry.key->position};
    parse_declaration(description->diagnostics, expect_scalar(description, entry.value, wanted),
                      &declaration);
    PUSH(description->arena, declarations, declaration);
  }
  return declarations;
}

static void read_inputs(Description *description, const Yaml *value) {
  description->op.inputs = read_declarations(description, value, "x: f32[M, N]");
}

static void read_inouts(Description *description, const Yaml *value) {
  description->op.inouts = read_declarations(description, value, "x: f32[M, N]");
}

static void read_attrs(Description *description, const Yaml *value) {
  description->op.attrs = read_declarations(description, value, "eps: f32 = 1e-6");
}

static void read_params(Description *description, const Yaml *value) {
  expect_mapping(description, value, "names with their defaults, as in {axis: -1}");
  limit_entries(description, value);
  FOR_EACH (entry, value->entries)
    PUSH(description->arena, description->op.params,
         (Declaration){read_name(description, entry.key), entry.key->position,
                       .default_value = parse_setting(description->diagnostics, entry.value)});
}

static void read_outputs(Description *description, const Yaml *value) {
  if (value->kind != YAML_LIST) {
    description->op.outputs = read_declarations(description, value, "y: f32[M, N]");
    return;
  }
  limit_entries(description, value);
  FOR_EACH (entry, value->entries) {
    if (entry.value->kind == YAML_MAPPING)
      fail(description->diagnostics, entry.value->position,
           "a list of outputs holds only names; to give types, remove each '- '");
    PUSH(description->arena, description->op.outputs,
         (Declaration){read_name(description, entry.value), .position = entry.value->position});
  }
}

static void read_body(Description *description, const Yaml *value) {
  description->op.body = body_read(description->diagnostics, value);
}

// The snippet on one line, without comments.
static const char *one_line(Arena *arena, const char *text) {
  Text line = {.arena = arena};
  while (*(text += strspn(text, " \t\n"))) {
    size_t length = strcspn(text, *text == '#' ? "\n" : " \t\n#");
    if (*text != '#')
      text_format(&line, "%s%.*s", line.length ? " " : "", (int)length, text);
    text += length;
  }
  return text_string(&line);
}

static Predicates read_predicates(const Description *description, const Yaml *value) {
  Yaml list = as_list(description, value);
  limit_entries(description, &list);
  Predicates predicates = {0};
  FOR_EACH (entry, list.entries) {
    const Snippet *text = expect_scalar(description, entry.value, "a condition, such as N > 0");
    PUSH(description->arena, predicates,
         (Predicate){parse_expression(description->diagnostics, text),
                     one_line(description->arena, text->text), entry.value->position});
  }
  return predicates;
}

static void read_requirements(Description *description, const Yaml *value) {
  description->op.requirements = read_predicates(description, value);
}

static void read_guards(Description *description, const Yaml *value) {
  description->op.guards = read_predicates(description, value);
}

static void read_consts(Description *description, const Yaml *value) {
  expect_mapping(description, value, "names with their files, as in {table: table.npy}");
  limit_entries(description, value);
  FOR_EACH (entry, value->entries)
    add_const(
        description->diagnostics, description->vfs, &description->op,
        read_name(description, entry.key), entry.key->position,
        expect_scalar(description, entry.value, "the path of a .npy, .safetensors or .json file"));
}

static void read_in_place(Description *description, const Yaml *value) {
  expect_mapping(description, value, "each output with its input, as in {y: x}");
  limit_entries(description, value);
  FOR_EACH (entry, value->entries) {
    Sharing sharing = {read_name(description, entry.key), .position = entry.key->position};
    sharing.input = read_name(description, entry.value);
    PUSH(description->arena, description->op.in_place, sharing);
  }
}

static void read_gradients(Description *description, const Yaml *value) {
  Yaml list = as_list(description, value);
  limit_entries(description, &list);
  FOR_EACH (entry, list.entries)
    PUSH(description->arena, description->op.gradients,
         (Declaration){read_name(description, entry.value), .position = entry.value->position});
}

static void read_helper(Description *description, const Yaml *value) {
  const Node *flag = parse_expression(description->diagnostics,
                                      expect_scalar(description, value, "true or false"));
  if (!node_is_literal(flag, TOKEN_TRUE) && !node_is_literal(flag, TOKEN_FALSE))
    fail(description->diagnostics, value->position, "'helper' is true or false");
  description->op.is_helper = node_is_literal(flag, TOKEN_TRUE);
}

static void read_schedule(Description *description, const Yaml *value) {
  expect_mapping(description, value, "values with their directives, as in {t: store}");
  limit_entries(description, value);
  description->op.schedule = schedule_read(description->diagnostics, value);
}

static const Key op_keys[] = {
    {"doc", .read = read_doc},           {"generic", .read = read_generics},
    {"inputs", .read = read_inputs},     {"inouts", .read = read_inouts},
    {"outputs", .read = read_outputs},   {"attrs", .read = read_attrs},
    {"body", .read = read_body},         {"require", .read = read_requirements},
    {"specialize", .read = read_guards}, {"grad", .read = read_gradients},
    {"consts", .read = read_consts},     {"params", .read = read_params},
    {"in_place", .read = read_in_place}, {"helper", .read = read_helper},
    {"schedule", .read = read_schedule},
};

const OpSyntax *read_op(Diagnostics *diagnostics, Vfs *vfs, YamlEntry entry) {
  if (entry.key->has_mistake || entry.value->has_mistake)
    give_up(diagnostics);
  Description *description = NEW(diagnostics->arena, Description);
  *description = (Description){diagnostics, diagnostics->arena, .vfs = vfs};
  OpSyntax *op = &description->op;
  *op = (OpSyntax){.name = read_name(description, entry.key), .position = entry.key->position};
  expect_mapping(description, entry.value, "the op's 'inputs', 'outputs' and 'body'");
  read_keys(description, entry.value, op_keys, COUNT_OF(op_keys));
  resolve_declarations(description->diagnostics, op);
  if (!op->outputs.count && !op->inouts.count)
    fail(description->diagnostics, op->position,
         "'%s' writes nothing; give it 'outputs' or 'inouts'", op->name);
  if (!op->body.count)
    fail(description->diagnostics, op->position, "'%s' has no statements; give it a 'body'",
         op->name);
  if (op->is_helper && op->gradients.count)
    fail(description->diagnostics, op->gradients.items[0].position,
         "a helper gets no function, and so no gradient of its own; put 'grad' in the op that "
         "calls it");
  if (op->guards.count > MAX_GUARDS)
    fail(description->diagnostics, op->guards.items[MAX_GUARDS].position,
         "an op may have at most %d guards; cover several sizes with one, such as N %% 16 == 0",
         MAX_GUARDS);
  resolve_schedule(description->diagnostics, op);
  return op;
}

static void read_version(Description *description, const Yaml *value) {
  const char *version = expect_scalar(description, value, "the format's version, 1")->text;
  if (strcmp(version, "1") == 0)
    return;
  yaml_refuse_no_break_space(description->diagnostics, value);
  bool is_later = *version >= '1' && !version[strspn(version, "0123456789")];
  fail(description->diagnostics, value->position,
       "this description has version %s, and this kiln reads up to 1; %s", version,
       is_later ? "use a newer kiln" : "write 'kiln: 1'");
}

static void find_ops(Description *description, const Yaml *value) {
  expect_mapping(description, value, "each op under its name");
  if (value->entries.count > MAX_FUNCTIONS)
    fail(description->diagnostics, value->entries.items[MAX_FUNCTIONS].key->position,
         "a file may have at most %d ops; split it", MAX_FUNCTIONS);
  description->outline.ops = value;
}

static void read_includes(Description *description, const Yaml *value) {
  Yaml list = as_list(description, value);
  limit_entries(description, &list);
  FOR_EACH (entry, list.entries) {
    expect_scalar(description, entry.value, "the path of a file, or std");
    PUSH(description->arena, description->outline.includes, entry.value);
  }
}

static const Key file_keys[] = {
    {"kiln", .read = read_version},
    {"ops", .read = find_ops},
    {"include", .read = read_includes},
};

// Without the keys that hold anchors, or that name a schema for editors.
static Yaml without_spare_keys(Arena *arena, const Yaml *root) {
  Yaml rest = {.kind = root->kind, .position = root->position};
  FOR_EACH (entry, root->entries) {
    const char *name = entry.key->scalar.text;
    if (strncmp(name, SPARE_PREFIX, strlen(SPARE_PREFIX)) != 0 && strcmp(name, "$schema") != 0)
      PUSH(arena, rest.entries, entry);
  }
  return rest;
}

Outline read_outline(Diagnostics *diagnostics, const Source *file) {
  Description description = {diagnostics, .arena = diagnostics->arena};
  const Yaml *root = yaml_read(diagnostics, file, "a description");
  expect_mapping(&description, root, "a description, which starts with 'ops:'");
  // The version comes first, since a later one may have any keys.
  FOR_EACH (entry, root->entries)
    if (strcmp(entry.key->scalar.text, "kiln") == 0)
      read_version(&description, entry.value);
  Yaml keys = without_spare_keys(diagnostics->arena, root);
  read_keys(&description, &keys, file_keys, COUNT_OF(file_keys));
  if (!description.outline.ops || !description.outline.ops->entries.count)
    fail(diagnostics, root->position, "there are no ops; list them under 'ops:'");
  return description.outline;
}
