// How a model's bytes are read: its stored tensors, newer fields, and damage.
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/onnx/models.h"

#define ENTRY(key_text, value_text)                                                                \
  &(Onnx__StringStringEntryProto) {                                                                \
    PROTOBUF_C_MESSAGE_INIT(&onnx__string_string_entry_proto__descriptor), (char *)(key_text),     \
        (char *)(value_text)                                                                       \
  }

// Its output is its one initializer, which is left without elements.
static Fixture model_of_constant(const char *tensor, TensorProto **stored) {
  Fixture fixture =
      model_of(arena_format(test_arena(), "const w %s; Identity(w) -> %s", tensor, tensor));
  *stored = fixture.model->graph->initializer[0];
  (*stored)->has_raw_data = false;
  return fixture;
}

static void make_sparse(Fixture *fixture, int64_t *shape) {
  GraphProto *graph = fixture->model->graph;
  SparseTensorProto sparse = ONNX__SPARSE_TENSOR_PROTO__INIT;
  sparse.values = graph->initializer[0];
  sparse.indices = graph->initializer[1];
  sparse.dims = shape;
  sparse.n_dims = 2;
  SparseTensorProto *kept = arena_copy(test_arena(), &sparse, sizeof sparse);
  graph->sparse_initializer = arena_copy(test_arena(), (void *)&kept, sizeof(SparseTensorProto *));
  graph->n_sparse_initializer = 1;
  graph->n_initializer = 0;
}

void stored_tensors_take_every_form(void) {
  static const char *const narrow[] = {"f16[2]{1 -2}", "u16[2]{15360 49152}", "i8[2]{0 0}",
                                       "bool[2]{true true}"};
  TensorProto *stored = NULL;
  for (int i = 0; i < COUNT_OF(narrow); i++) {
    Fixture fixture = model_of_constant(narrow[i], &stored);
    stored->int32_data = (int32_t[]){0x3c00, 0xc000};
    stored->n_int32_data = 2;
    expect_results(&fixture, NULL, narrow[i]);
  }
  Fixture floats = model_of_constant("f32[2]{1.5 -2}", &stored);
  stored->float_data = (float[]){1.5F, -2};
  stored->n_float_data = 2;
  expect_results(&floats, NULL, "float_data");
  Fixture words = model_of_constant("u32[2]{1 4000000000}", &stored);
  stored->uint64_data = (uint64_t[]){1, 4000000000};
  stored->n_uint64_data = 2;
  expect_results(&words, NULL, "uint64_data");
  Fixture sparse = model_of("const w i32[2]{5 6}; const at i64[2,2]{0 1 1 0}\n"
                            "Identity(w) -> i32[2,2]{0 5 6 0}");
  make_sparse(&sparse, (int64_t[]){2, 2});
  expect_results(&sparse, NULL, "a sparse initializer");
}

void damaged_tensors_are_refused(void) {
  TensorProto *stored = NULL;
  Fixture fixture = model_of_constant("f32[2]{1 2}", &stored);
  EXPECT_CONTAINS(refusal_of(&fixture), "the tensor 'w' has 0 elements, but its shape needs 2");
  stored->has_raw_data = true;
  stored->raw_data.len = 7;
  EXPECT_CONTAINS(refusal_of(&fixture), "has 7 bytes, but its shape needs 8");
  stored->dims[0] = -2;
  EXPECT_CONTAINS(refusal_of(&fixture), "has a negative or impossible size");
  stored->data_type = 18;
  EXPECT_CONTAINS(refusal_of(&fixture), "has the type FLOAT8E4M3FNUZ, which kiln lacks");
  Fixture sparse = model_of("const w i32[1]; const at i64[1]{4}; y = Identity(w); output y");
  make_sparse(&sparse, (int64_t[]){2, 2});
  EXPECT_CONTAINS(refusal_of(&sparse), "has a bad index");
}

static Outcome build_with_data(const char *location, const char *offset) {
  TensorProto *stored = NULL;
  Fixture fixture = model_of_constant("u8[3]{99 100 101}", &stored);
  stored->has_data_location = true;
  stored->data_location = ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL;
  stored->external_data =
      (Onnx__StringStringEntryProto *[]){ENTRY("location", location), ENTRY("offset", offset)};
  stored->n_external_data = 2;
  Text bytes = fixture_bytes(test_arena(), &fixture);
  write_bytes("folder/model.onnx", bytes.data, bytes.length);
  return KILN("build", "folder/model.onnx", "-o", "out", "--target", "x86-64", "--no-cache",
              "--depfile", "model.d");
}

void external_data_stays_in_the_folder(void) {
  write_file("folder/data/weights", "abcdef");
  write_file("folder-secret", "abcdef");
  REQUIRE(symlink("../folder-secret", "folder/link") == 0);
  EXPECT_SUCCESS(build_with_data("data/weights", "2"));
  EXPECT_CONTAINS(read_file("model.d").data, "folder/data/weights");
  EXPECT_SUCCESS(KILN("run", "folder/model.onnx", "-o", "out", "--no-cache"));
  Text result = read_file("out/y0.npy");
  EXPECT_STRING(result.data + result.length - 3, "cde");
  EXPECT_CONTAINS(build_with_data("data/weights", "4").err, "ends before the tensor 'w' does");
  EXPECT_CONTAINS(build_with_data("data/weights", "-1").err, "is '-1', not a number");
  EXPECT_CONTAINS(build_with_data("data", "0").err, "which is missing");
  const char *const outside[] = {"../folder-secret", "data/../../folder-secret", "link",
                                 source_path("README.md")};
  for (int i = 0; i < COUNT_OF(outside); i++)
    EXPECT_CONTAINS(build_with_data(outside[i], "0").err, "leads out of the model's folder");
}

// As in the Hugging Face cache.
void external_data_may_be_linked_with_the_model(void) {
  write_file("folder/weights", "abcdef");
  REQUIRE_SUCCESS(build_with_data("weights", "0"));
  write_file("hub/secret", "abcdef");
  write_file("hub/blobs/data", "abcdef");
  write_file("hub/snapshots/rev/onnx/config.json", "{}");
  REQUIRE(rename("folder/model.onnx", "hub/blobs/graph") == 0);
  const char *model = "hub/snapshots/rev/onnx/model.onnx";
  const char *data = "hub/snapshots/rev/onnx/weights";
  REQUIRE(symlink("../../../blobs/graph", model) == 0);
  REQUIRE(symlink("../../../blobs/data", data) == 0);
  EXPECT_SUCCESS(KILN("run", model, "-o", "out", "--no-cache"));
  EXPECT_INT(array_get((Array[]){saved_result("y0")}, 2).bits, 'c');
  REQUIRE(unlink(data) == 0 && symlink("../../../secret", data) == 0);
  EXPECT_CONTAINS(KILN("check", model).err, "leads out of the model's folder");
}

void truncated_files_are_refused(void) {
  Fixture fixture = model_of("const w f32[2]; Add(f32[2], w) -> f32[2]");
  Text bytes = fixture_bytes(test_arena(), &fixture);
  for (size_t length = 0; length < bytes.length; length += 1 + length / 8) {
    write_bytes("model.onnx", bytes.data, length);
    Outcome outcome = KILN("check", "model.onnx");
    EXPECT_STATUS(outcome, 1);
    EXPECT_CONTAINS(outcome.err, "truncated");
  }
}

// Puts a field's tag and length before `*start`.
static void wrap_in_field(unsigned char **start, const unsigned char *end, int number) {
  size_t length = (size_t)(end - *start);
  *--*start = (unsigned char)(length >> 14);
  *--*start = (unsigned char)(length >> 7 | 0x80);
  *--*start = (unsigned char)(length | 0x80);
  *--*start = (unsigned char)(number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
}

void deep_nesting_is_refused(void) {
  enum { DEPTH = 100000, BYTES = 12 * DEPTH + 4, GRAPH = 7, NODE = 1, ATTRIBUTE = 5, BODY = 6 };
  unsigned char *end = (unsigned char *)arena_alloc(test_arena(), BYTES) + BYTES;
  unsigned char *start = end;
  for (int i = 0; i < DEPTH; i++) {
    wrap_in_field(&start, end, BODY);
    wrap_in_field(&start, end, ATTRIBUTE);
    wrap_in_field(&start, end, NODE);
  }
  wrap_in_field(&start, end, GRAPH);
  write_bytes("model.onnx", start, BYTES);
  EXPECT_CONTAINS(KILN("check", "model.onnx").err, "nested or repeated beyond reason");
}

// The bytes start with their length. This works whether or not onnx.proto has the field.
static void add_field(ProtobufCMessage *message, unsigned number, const char *bytes) {
  ProtobufCMessageUnknownField field = {number, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
                                        1 + (size_t)*bytes, (uint8_t *)bytes};
  message->unknown_fields = arena_copy(test_arena(), &field, sizeof field);
  message->n_unknown_fields = 1;
}

void functions_have_defaults_and_overloads(void) {
  Fixture fixture = model_of("function F {k = Constant<value_int=@k>(); output k}\n"
                             "function F {k = Constant<value_int=2>(); output k}\n"
                             "local.F() -> i64[]{7}; local.F<k=1>() -> i64[]{1}\n"
                             "local.F() -> i64[]{2}");
  add_field(&fixture.model->functions[0]->base, 11, "\x08\x0a\x01k\x18\x07\xa0\x01\x02"); // k = 7
  add_field(&fixture.model->functions[1]->base, 13, "\x03two");
  add_field(&fixture.model->graph->node[2]->base, 8, "\x03two");
  expect_results(&fixture, NULL, "functions");
}
