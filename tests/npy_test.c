// Tests of arrays and their .npy files.
#include "ir/npy.h"

#include <string.h>

#include "tests/support/harness.h"

#define HEADER(type, order, shape)                                                                 \
  "{'descr': '" type "', 'fortran_order': " order ", 'shape': " shape ", }"

static void make_file(char version, const char *header, const void *data, size_t size) {
  uint32_t length = (uint32_t)strlen(header);
  Text text = {.arena = test_arena()};
  text_format(&text, "\x93NUMPY%c%c", version, 0);
  text_append(&text, &length, version == 1 ? 2 : 4);
  text_put(&text, header);
  text_append(&text, data, size);
  write_bytes("x.npy", text.data, text.length);
}

static Array load(void) {
  return npy_read(test_diagnostics(), "x.npy");
}

static void try_loading(void *unused) {
  (void)unused;
  load();
}

static Text encode(const Array *array) {
  Text text = {.arena = test_arena()};
  npy_write(array, &text);
  return text;
}

static void writes_what_numpy_writes(void) {
  Array array = array_create(test_arena(), TYPE_F32, 1, (int64_t[]){2});
  array_set(&array, 1, scalar_from_double(TYPE_F32, 1));
  Text text = encode(&array);
  REQUIRE(text.length == 128 + 8);
  EXPECT(memcmp(text.data, "\x93NUMPY\1\0v\0", 10) == 0);
  EXPECT_STRING(text.data + 10,
                arena_format(test_arena(), "%-117s\n", HEADER("<f4", "False", "(2,)")));
  EXPECT(memcmp(text.data + 128, "\0\0\0\0\0\0\x80\x3f", 8) == 0);

  array = array_create(test_arena(), TYPE_BF16, 2, (int64_t[]){3, 0});
  EXPECT_CONTAINS(encode(&array).data + 10, HEADER("<V2", "False", "(3, 0)"));
  array = array_create(test_arena(), TYPE_BOOL, 0, NULL);
  EXPECT_CONTAINS(encode(&array).data + 10, HEADER("|b1", "False", "()"));

  array = array_create(test_arena(), TYPE_F8E5M2, 0, NULL);
  DType read = npy_parse(test_diagnostics(), "a.npy", encode(&array)).type;
  EXPECT_INT(npy_type_as(read, TYPE_F8E5M2), TYPE_F8E5M2);
  EXPECT_INT(npy_type_as(read, TYPE_U8), TYPE_F8E4M3);
}

static void every_type_and_rank_comes_back(void) {
  static const int64_t shape[MAX_RANK] = {3, 1, 2, 5, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0};
  for (DType type = 0; type < TYPE_COUNT; type++)
    for (int rank = 0; rank <= MAX_RANK; rank++) {
      Array array = array_create(test_arena(), type, rank, shape);
      for (int64_t i = 0; i < array_count(&array); i++)
        array_set(&array, i, scalar_from_bits(type, 0x9e3779b97f4a7c15U * (uint64_t)(i + 1)));
      Text text = encode(&array);
      write_bytes("x.npy", text.data, text.length);
      Array back = load();
      REQUIRE(back.type == (type == TYPE_F8E5M2 ? TYPE_F8E4M3 : type) && back.rank == rank);
      REQUIRE(memcmp(back.shape, array.shape, sizeof back.shape) == 0);
      EXPECT(memcmp(back.data, array.data, array_bytes(&array)) == 0);
    }
}

static void reads_every_version_at_any_offset(void) {
  for (char version = 1; version <= 3; version++)
    for (int padding = 0; padding < 8; padding++) {
      const char *header = "{\"shape\":(2L,),\"fortran_order\":False,\"descr\":\"=f8\"}";
      make_file(version, arena_format(test_arena(), "%s%*s", header, padding, ""),
                (double[]){1.5, -2}, 16);
      Array array = load();
      EXPECT_INT((uintptr_t)array.data % 8, 0);
      EXPECT_NEAR(scalar_to_double(array_get(&array, 1)), -2, 0);
    }
}

static void reorders_bytes_and_axes(void) {
  unsigned char data[4][3][2][2];
  for (int i = 0; i < 24; i++)
    memcpy(data[i % 4][i / 4 % 3][i / 12], (unsigned char[]){0xff, (unsigned char)i}, 2);
  make_file(1, HEADER(">i2", "True", "(2, 3, 4)"), data, sizeof data);
  Array array = load();
  for (int i = 0; i < 24; i++)
    EXPECT_INT(array_get(&array, i).bits, i - 256);
}

static void bools_become_zero_or_one(void) {
  make_file(1, HEADER("|b1", "False", "(3,)"), "\2\0\xff", 3);
  EXPECT(memcmp(load().data, "\1\0\1", 3) == 0);
}

static void bad_headers_are_explained(void) {
  static const char *const cases[][2] = {
      {HEADER("<c32", "False", "()"), "x.npy: error: kiln has no type '<c32'; convert"},
      {HEADER("|O", "False", "()"), "no type '|O'"},
      {HEADER("", "False", "()"), "no type ''"},
      {"{'descr': [('a', '<f4')]}", "the elements are records"},
      {HEADER("<f4", "0", "()"), "expected True or False"},
      {HEADER("<f4", "False", "(-1,)"), "expected a size"},
      {HEADER("<f4", "False", "(1 2)"), "expected ')'"},
      {HEADER("<f4", "False", "(99999999999999999999,)"), "the shape is too large"},
      {HEADER("<f4", "False", "(0, 4294967296, 4294967296)"), "the shape is too large"},
      {HEADER("<f4", "False", "(1000000000000,)"), "cut short"},
      {HEADER("<f4", "False", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)"), "more than 16 axes"},
      {"{'descr': '<f4', 'shape': ()}", "expected fortran_order"},
      {"{'shape': (3, 2), 'shape': (6,)}", "expected shape only once"},
      {"{'colour': 1}", "expected descr, fortran_order or shape"},
      {"{'descr", "expected a closing quote"},
      {"", "expected '{'"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    make_file(1, cases[i][0], "12345678", 8);
    EXPECT_CONTAINS(messages_of(try_loading, NULL), cases[i][1]);
  }
  make_file(4, HEADER("<f4", "False", "()"), "1234", 4);
  EXPECT_CONTAINS(messages_of(try_loading, NULL), "versions 1 to 3, not 4");
  write_file("x.npy", "PK\3\4");
  EXPECT_CONTAINS(messages_of(try_loading, NULL), "a zip archive, as numpy.savez");
}

static void every_truncation_is_an_error(void) {
  Array array = array_create(test_arena(), TYPE_I32, 1, (int64_t[]){3});
  Text text = encode(&array);
  for (size_t length = 0; length < text.length; length++) {
    write_bytes("x.npy", text.data, length);
    EXPECT_CONTAINS(messages_of(try_loading, NULL), length < 6 ? "not a .npy file" : "cut short");
  }
}

TEST_MAIN(TEST(writes_what_numpy_writes), TEST(every_type_and_rank_comes_back),
          TEST(reads_every_version_at_any_offset), TEST(reorders_bytes_and_axes),
          TEST(bools_become_zero_or_one), TEST(bad_headers_are_explained),
          TEST(every_truncation_is_an_error))
