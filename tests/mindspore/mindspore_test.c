// Tests of MindSpore's kernel files, in each form, through the command line.
#include <string.h>

#include "tests/mindspore/arrays.h"
#include "tests/mindspore/cases.h"

#define RUN_KERNEL(name, ...) REQUIRE_SUCCESS(KILN("run", fixture(name), "-o", "out", __VA_ARGS__))

static const char *fixture(const char *name) {
  return source_path(arena_format(test_arena(), "tests/mindspore/kernels/%s", name));
}

// Writes a fixture with each `old` in it replaced.
static const char *write_edited(const char *path, const char *name, const char *old,
                                const char *new) {
  const char *rest = file_text(fixture(name));
  REQUIRE(strstr(rest, old));
  Text text = {.arena = test_arena()};
  for (const char *at; (at = strstr(rest, old)); rest = at + strlen(old))
    text_format(&text, "%.*s%s", (int)(at - rest), rest, new);
  text_put(&text, rest);
  write_file(path, text_string(&text));
  return path;
}

static void later_reads_see_an_assignment(void) {
  RUN_KERNEL("update.info", bind_text("weight", "f32[4] 10 20 30 40"),
             bind_text("gradient", "f32[4] 2 4 6 8"), "total=1000");
  EXPECT_OUTPUT("weight", "f32[4] 9 18 27 36");
  EXPECT_OUTPUT("unused", "f32[4] 1 2 3 4");
  EXPECT_OUTPUT("total", "f32[] 90");
  EXPECT_OUTPUT("done", "f32[1] 90");
}

static void links_with_a_fake_output_left_out(void) {
  REQUIRE_SUCCESS(KILN("build", fixture("update.info"), fixture("clear.info"), "-o", "out"));
  write_file("main.c",
             "#include <stdio.h>\n"
             "#include \"out/update.h\"\n"
             "int main(void) {\n"
             "  float weight[] = {10, 20, 30, 40}, gradient[] = {2, 4, 6, 8}, total = 7, done;\n"
             "  int status = update_Fused_Update_1(NULL, gradient, weight, &total, NULL, &done);\n"
             "  status |= update_Fused_Clear_2(NULL, gradient);\n"
             "  printf(\"%g %g %g %g\", weight[3], total, gradient[2], gradient[3]);\n"
             "  return status;\n"
             "}\n");
  REQUIRE_SUCCESS(COMPILE_C("main.c", "out/libupdate.a", "-o", "main"));
  Outcome outcome = RUN("./main");
  EXPECT_SUCCESS(outcome);
  EXPECT_STRING(outcome.out, "36 90 0 8");
}

// y = column * (a @ b.T + row), where b is [40, 17] in blocks and the other inputs count.
static void mixes_blocks_and_rows(void) {
  enum { ROWS = 20, DEPTH = 17, COLUMNS = 40, PADDED_COLUMNS = 48, BLOCK = 16 };
  Array b = array_create(test_arena(), TYPE_F32, 4, (int64_t[]){2, 3, BLOCK, BLOCK});
  Array y = array_create(test_arena(), TYPE_F32, 2, (int64_t[]){ROWS, COLUMNS});
  for (int j = 0; j < COLUMNS; j++)
    for (int i = 0; i < ROWS; i++) {
      int sum = j;
      for (int k = 0; k < DEPTH; k++) {
        int element = (3 * j + k) % 7;
        array_set(&b, (k / BLOCK * PADDED_COLUMNS + j) * BLOCK + k % BLOCK,
                  scalar_from_int(TYPE_F32, element));
        sum += (i * DEPTH + k) * element;
      }
      array_set(&y, i * COLUMNS + j, scalar_from_int(TYPE_F32, (int64_t)i * sum));
    }
  RUN_KERNEL("fractal.info", bind_text("a", "f32[20,17] counting"), bind_array("b", b),
             bind_text("row", "f32[40] counting"), bind_text("column", "f32[20,1] counting"));
  EXPECT(output_is("y", y));
}

static void skips_what_a_single_op_marks_invalid(void) {
  RUN_KERNEL("single_2019.json", "--op=MatMul_4", bind_text("x1_0", "f32[1,2] 1 10"),
             bind_text("x2_0", "f32[3,2] counting"));
  EXPECT_STRING(list_folder("out"), "y.npy ");
  EXPECT_OUTPUT("y", "f32[1,3] 10 32 54");
}

static void names_a_bare_op_for_its_file(void) {
  RUN_KERNEL("bare_2019.info", "--op=bare_2019", bind_text("x_dynamic_0", "f32[2] 1 2"),
             bind_text("x_dynamic_1", "f32[2] 10 20"), bind_text("x_dynamic_2", "f32[2] 100 200"));
  EXPECT_OUTPUT("y", "f32[2] 111 222");
}

static void finds_the_outputs_of_a_scope(void) {
  RUN_KERNEL("scope_2019.json", bind_text("Default_x", "f32[3] -5 1 2"),
             bind_text("y", "f32[3] 2 3 4"), "y_2=y.npy");
  EXPECT_STRING(list_folder("out"), "Default_AddN_op1.npy Default_Mul_op3.npy ");
  EXPECT_OUTPUT("Default_AddN_op1", "f32[3] -3 4 6");
  EXPECT_OUTPUT("Default_Mul_op3", "f32[3] 0 12 24");
}

static void counts_axes_in_the_original_order(void) {
  RUN_KERNEL("single.json", bind_text("x_0", "f32[1,2,1,3] counting"));
  EXPECT_OUTPUT("y", "f32[1,2,1,1] 3 12");
}

static void explains_sizes_whether_or_not_it_compiles(void) {
  Outcome outcome = KILN("explain", fixture("blocked.json"));
  EXPECT_SUCCESS(outcome);
  EXPECT_CONTAINS(outcome.out, "te_fusion_7: cannot be compiled");
  EXPECT_CONTAINS(outcome.out, "  input         x: f16[2, 16, 4, 4], 1,024 bytes\n"
                               "  output        y: f16[2, 1, 4, 4, 16] in NC1HWC0, 1,024 bytes\n"
                               "  bytes in      1,024\n"
                               "  bytes out     1,024\n"
                               "  because       kiln lacks the op 'Dilation2D'");
  EXPECT_CONTAINS(KILN("explain", fixture("blocked.json"), "--format=html").out, "1,024 bytes");
  EXPECT_CONTAINS(KILN("explain", fixture("blocked.json"), "--format=dot").out, "te_fusion_7");
  EXPECT_CONTAINS(
      KILN("explain", write_edited("k.json", "blocked.json", "[2, 16,", "[-1, 16,")).out,
      "x: f16[-1, 16, 4, 4], unknown bytes");
  EXPECT_CONTAINS(KILN("explain", fixture("single_2019.json")).out, "x2_0: f32[3, 2], 24 bytes");
}

static void names_all_that_it_lacks(void) {
  Outcome outcome = KILN("build", fixture("blocked.json"), "-o", "out");
  EXPECT_STATUS(outcome, 1);
  EXPECT_CONTAINS(outcome.err, "error: kiln lacks the op 'Dilation2D'");
  const char *layout = strstr(outcome.err, "error: kiln lacks the layout 'NC1HWC0'");
  REQUIRE(layout);
  EXPECT_LACKS(layout + 1, "error:");
  EXPECT(!file_exists("out"));
}

static void expect_refusal(const char *path, const char *message) {
  Outcome outcome = KILN("check", path);
  EXPECT_STATUS(outcome, 1);
  EXPECT_CONTAINS(outcome.err, message);
}

static void refuses_ops_that_it_would_misread(void) {
  static const struct {
    const char *line, *message;
  } cases[] = {
      {"Custom | f32[1] | func_source_str=\"exit()\" | f32[1]", "Python, which kiln never runs"},
      {"Sqrtt | f32[1] | | f32[1]", "k.info:1:23: error: kiln lacks the op 'Sqrtt'; did you mean"},
      {"Neg | int4[1] | | int4[1]", "kiln lacks the type 'int4'"},
      {"Neg | f32[-1] | | f32[-1]", "known only at run time"},
      {"Neg | f32[4294967296,4294967296] | | f32[1]", "a tensor may have at most"},
      {"Mul | complex64[1]; complex64[1] | | complex64[1]", "arithmetic on complex numbers"},
      {"Neg | f32[2,3] | | f32[3,2]", "Neg gives f32[2, 3], but 'y0' is declared as f32[3, 2]"},
      {"Neg | f32[1] | | f32[1]; f32[1]", "Neg has no result number 2"},
      {"Add | f32[2] | | f32[2]", "Add lacks its operand number 2"},
      {"Neg | f32[2]; f32[2] | | f32[2]", "Neg has too many operands"},
      {"Add | f32[2]; f32[3] | | f32[3]", "Add does not suit its operands or attrs: shapes [2]"},
      {"Add | f32[3]; f32[3]=[1,2] | | f32[3]", "2 numbers do not fill f32[3]"},
      {"Add | f32[3]; f32[1]=\"one\" | | f32[3]", "expected a number"},
      {"Transpose | f32[2,2] | | f32[2,2]", "Transpose needs the attr 'perm'"},
      {"ReduceSum | f32[2]; i64[1] | | f32[1]", "would get 'axis' from a tensor"},
      {"ReduceSum | f32[2] | axis=[1] | f32[1]", "there is no axis 1"},
      {"MatMul | f32[2,2]; f32[2,2] | pack_b=true | f32[2,2]", "only where 'pack_b' is False"},
      {"Exp | f32[2] | base=2.0 | f32[2]", "only where 'base' is -1"},
      {"Exp | f32[2]; f32[1]=2 | | f32[2]", "only where 'base' is -1"},
      {"TransData | f32[2,2,2,2] | | f32[2,2,2,2]", "only to and from FRACTAL_NZ"},
      {"Assign | f32[1]=1; f32[1] | | f32[1]", "must be an input of the kernel"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    write_case(cases[i].line, false);
    expect_refusal("k.info", cases[i].message);
  }
}

static void locates_mistakes_in_a_file(void) {
  static const struct {
    const char *fixture, *old, *new, *message;
  } cases[] = {
      {"update.info", "\"shape\": [1], \"value\": 0.5", "\"shape\": [1]",
       "k.json:17:26: error: 'input_9' is neither an input nor the result of an earlier op"},
      {"update.info", "\"moved\"", "\"step\"", "the tensor 'step' is defined twice"},
      {"update.info", "\"shape\": []", "\"shape\": [2]",
       "is f32[1] here, but was defined as f32[2]"},
      {"update.info", "\"shape\": []", "\"shape\": 2", "a shape is a list"},
      {"update.info", "\"data_type\"", "\"type\"", "expected an object that has \"data_type\""},
      {"update.info", "]\n}", "", "invalid JSON"},
      {"scope_2019.json", "\"ReLU\"", "\"Softmax\"",
       "depends on 'axis', but this scope has no attrs"},
      {"scope_2019.json", "[], \"output_index\": 0", "[], \"output_index\": 1",
       "no output of AddN"},
      {"single_2019.json", "[1, 2], \"ori_format\": \"NCHW\", \"valid\": true",
       "[1, 2], \"valid\": false", "lacks its operand number 1"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++)
    expect_refusal(write_edited("k.json", cases[i].fixture, cases[i].old, cases[i].new),
                   cases[i].message);
  write_file("empty.info", "");
  expect_refusal("empty.info", "this is no MindSpore kernel");
}

static void keeps_a_tensors_name_out_of_paths_and_code(void) {
  write_edited("k.info", "clear.info", "cleared", "../*/ int");
  REQUIRE_SUCCESS(KILN("run", "k.info", "-o", "out"));
  EXPECT_OUTPUT("int", "f32[3] 0 0 0");
  REQUIRE_SUCCESS(KILN("build", "k.info", "-o", "out"));
  write_file("main.c", "#include \"out/k.h\"\n");
  EXPECT_SUCCESS(COMPILE_C("-c", "main.c"));
}

static void builds_a_folder_with_each_kernel_once(void) {
  write_edited("meta/a.info", "clear.info", "cuda", "cpu");
  write_edited("meta/b.info", "clear.info", "cuda", "aicore");
  write_edited("meta/c.json", "clear.info", "Clear_2", "Zeros_8");
  write_edited("meta/d.info", "clear.info", "0.0", "1.0");
  write_edited("meta/e.info", "update.info", "Update_1", "Zeros_8");
  write_file("meta/a.json", "{\"kernelName\": \"Fused_Clear_2_kernel0\"}");
  write_file("meta/a.ptx", "not JSON");
  Outcome outcome = KILN("build", "meta/", "-o", "out", "--target=x86-64,sm_80", "--depfile=d");
  REQUIRE_SUCCESS(outcome);
  EXPECT_CONTAINS(outcome.err, "meta/d.info:1:1: warning: a different kernel in 'meta/a.info'");
  const char *header = file_text("out/meta.h");
  EXPECT_CONTAINS(header, "meta_Fused_Clear_2(");
  EXPECT_CONTAINS(header, "meta_Fused_Clear_2_2_cuda(");
  EXPECT_CONTAINS(header, "Also stands for the kernel Fused_Zeros_8.");
  EXPECT_LACKS(header, "meta_Fused_Zeros_8(");
  EXPECT_CONTAINS(header, "meta_Fused_Zeros_8_2(");
  EXPECT_LACKS(header, "Clear_2_3");
  EXPECT_CONTAINS(file_text("d"), "\nmeta/:\n");
  REQUIRE_SUCCESS(KILN("run", "meta", "--op=Fused_Clear_2_2", "-o", "out"));
  EXPECT_OUTPUT("cleared", "f32[3] 1 1 1");
}

static void reports_each_bad_file_of_a_folder(void) {
  write_file("none/notes.txt", "");
  expect_refusal("none", "'none' is a folder without MindSpore kernel files");
  write_edited("meta/a.json", "update.info", "]\n}", "");
  write_edited("meta/b.info", "update.info", "\"Mul\"", "\"Mystery\"");
  expect_refusal("meta", "error: invalid JSON");
  expect_refusal("meta", "error: kiln lacks the op 'Mystery'");
}

TEST_MAIN(TEST(computes_each_operator), TEST(documents_each_operator),
          TEST(later_reads_see_an_assignment), TEST(links_with_a_fake_output_left_out),
          TEST(mixes_blocks_and_rows), TEST(skips_what_a_single_op_marks_invalid),
          TEST(names_a_bare_op_for_its_file), TEST(finds_the_outputs_of_a_scope),
          TEST(counts_axes_in_the_original_order), TEST(explains_sizes_whether_or_not_it_compiles),
          TEST(names_all_that_it_lacks), TEST(refuses_ops_that_it_would_misread),
          TEST(locates_mistakes_in_a_file), TEST(keeps_a_tensors_name_out_of_paths_and_code),
          TEST(builds_a_folder_with_each_kernel_once), TEST(reports_each_bad_file_of_a_folder))
