// The README and the manual work as they are written. Each page is followed from top to bottom, in
// a folder like the repository's root.
//
// - A `yaml` block compiles without a warning.
// - One that starts with a comment such as `# rows.yaml` is saved under that name for the blocks
//   after it, and so is a `c` block with `// main.c`.
// - The commands of a `sh` block succeed, as far as `runnable` lists them.
// - A plain block or a `diff` right after that is what they print, with `...` for any text. If it
//   has an error, they exit with 1.
#include <string.h>
#include <unistd.h>

#include "ir/npy.h"
#include "ir/support/files.h"
#include "passes/passes.h"
#include "tests/docs/page.h"
#include "tests/onnx/notation.h"
#include "tests/support/process.h"

// The other commands build or install kiln itself, or need a GPU.
static const char *const runnable[] = {"kiln ", "build/kiln ", "KILN_STAND_IN_", "cc ",    "cat ",
                                       "sed ",  "python3 -c ", "./compiler ",    "export "};

// A program that links libkiln needs the same ones.
#ifdef KILN_SANITIZE
#define SANITIZERS "-fsanitize=address,undefined -Wl,--no-warnings"
#else
#define SANITIZERS ""
#endif

// Timing is cut short, the pages' common cache is never cleared, and GPU code never reaches a real
// driver.
static const char prologue[] =
    "set -e -o pipefail\n"
    "export KILN_NUM_THREADS=1 LD_LIBRARY_PATH=$PWD/build/tests/cuda\n"
    "python3() { '" PYTHON_WITH_NUMPY "' \"$@\"; }\n"
    "cc() { \"$COMPILER\" \"$@\" $([[ $* != *-lkiln* ]] || echo " SANITIZERS "); }\n"
    "kiln() {\n"
    "  case $1 in\n"
    "  bench) build/kiln \"$@\" --seconds 0.01 ;;\n"
    "  cache) KILN_CACHE_DIR=cache build/kiln \"$@\" ;;\n"
    "  tune) build/kiln \"$@\" --budget 0.01 ;;\n"
    "  *) build/kiln \"$@\" ;;\n"
    "  esac\n"
    "}\n"
    "exec 2>&1\n";

static Place place_of(const Page *page, const CodeBlock *block) {
  return (Place){page->path, block->line};
}

static bool is_in(const CodeBlock *block, const char *language) {
  return strcmp(block->language, language) == 0;
}

static void save(const char *path, const Array *array) {
  Text file = {.arena = test_arena()};
  npy_write(array, &file);
  write_bytes(path, file.data, file.length);
}

// What the pages expect their readers to have.
static void furnish_folder(void) {
  static const char *const folders[] = {"examples", "include", "tests"};
  for (int i = 0; i < COUNT_OF(folders); i++)
    REQUIRE(symlink(source_path(folders[i]), folders[i]) == 0);
  REQUIRE(symlink(KILN_BUILD_FOLDER, "build") == 0);
  write_file("main.c", read_file("examples/demo.c").data);
  write_file("kernel_meta/Fused_Update_1.info",
             read_file("tests/mindspore/kernels/update.info").data);
  write_file("kernel_meta/MatMul_4.json",
             read_file("tests/mindspore/kernels/single_2019.json").data);

  float numbers[] = {1, 2, 3, 4, 5, 6, 7, 8};
  save("x.npy", &(Array){TYPE_F32, 2, {2, 4}, .data = numbers});
  save("w.npy", &(Array){TYPE_F32, 1, {4}, .data = numbers});
  save("g.npy", &(Array){TYPE_F32, 1, {4}, .data = numbers});
  Fixture encoder = fixture_read(test_arena(),
                                 "input input_ids i64[batch_size=1,sequence_length=2]\n"
                                 "input attention_mask i64[batch_size=1,sequence_length=2]\n"
                                 "kept = Mul(input_ids, attention_mask)\n"
                                 "last_hidden_state = Cast<to=1>(kept); output last_hidden_state",
                                 AS_WRITTEN);
  Text model = fixture_bytes(test_arena(), &encoder);
  write_bytes("encoder.onnx", model.data, model.length);
  save("ids.npy", &encoder.inputs.items[0].array);
  save("mask.npy", &encoder.inputs.items[1].array);
}

// Returns the file's name.
static const char *save_block(const CodeBlock *block, const char *comment, const char *otherwise) {
  const char *first = block->lines.items[0];
  const char *path = starts_with(first, comment) ? first + strlen(comment) : otherwise;
  REQUIRE(!strchr(path, '/')); // some folders here are the repository's own
  Text text = {.arena = test_arena()};
  FOR_EACH (line, block->lines)
    text_format(&text, "%s\n", line);
  write_file(path, text_string(&text));
  return path;
}

static void compile_description(const Page *page, const CodeBlock *block) {
  const char *path = save_block(block, "# ", "example.yaml");
  Outcome outcome = KILN("build", path, "-o", "example", "--target", "x86-64-v3", "--verify-each");
  if (expect_status(place_of(page, block), outcome, 0))
    expect_string(place_of(page, block), "what kiln says", outcome.err, "");
}

static bool is_runnable(const char *line) {
  for (int i = 0; i < COUNT_OF(runnable); i++)
    if (starts_with(line, runnable[i]))
      return true;
  return false;
}

// An indented line goes on with the command before it.
static const char *script_of(const CodeBlock *block) {
  Text script = {.arena = test_arena()};
  bool runs = false;
  FOR_EACH (line, block->lines) {
    if (*line != ' ')
      runs = is_runnable(line);
    if (runs)
      text_format(&script, "%s\n", line);
  }
  return text_string(&script);
}

static void expect_shown(const Page *page, const CodeBlock *shown, const char *output) {
  const char *rest = output;
  FOR_EACH (line, shown->lines)
    for (const char *at = line; *at; at += starts_with(at, "...") ? strlen("...") : 0) {
      at += strspn(at, " ");
      const char *gap = strstr(at, "...");
      const char *piece = arena_string(test_arena(), at, gap ? (size_t)(gap - at) : strlen(at));
      rest = strstr(rest, piece);
      if (!expect(place_of(page, shown), rest, "\"%s\" is not next in:\n%s", piece, output))
        return;
      rest += strlen(piece);
      at += strlen(piece);
    }
}

static bool shows_an_error(const CodeBlock *shown) {
  FOR_EACH (line, shown->lines)
    if (strstr(line, "error: "))
      return true;
  return false;
}

// Returns false if the machine lacks a tool, so that the rest of the page cannot be followed.
static bool run_commands(const Page *page, const CodeBlock *block, const CodeBlock *shown) {
  const char *script = script_of(block);
  if ((strstr(script, "python3 ") && !*PYTHON_WITH_NUMPY) ||
      (strstr(script, "| dot ") && !has_program("dot"))) {
    skip_test(FORMAT("the rest of %s needs NumPy or Graphviz", page->path));
    return false;
  }
  write_file("script", FORMAT("%s%s", prologue, script));
  Outcome outcome = RUN("env", FORMAT("COMPILER=%s", c_compiler()), "bash", "script");
  outcome.command = script;
  expect_status(place_of(page, block), outcome, shown && shows_an_error(shown));
  if (shown)
    expect_shown(page, shown, outcome.out);
  return true;
}

static const CodeBlock *output_after(const Page *page, int position) {
  const CodeBlock *next = &page->blocks.items[position + 1];
  bool is_output = position + 1 < page->blocks.count && next->follows_code &&
                   (is_in(next, "") || is_in(next, "diff"));
  return is_output ? next : NULL;
}

// Returns how many blocks it tried.
static int follow(const Page *page) {
  int tried = 0;
  for (int i = 0; i < page->blocks.count; i++) {
    const CodeBlock *block = &page->blocks.items[i];
    if (is_in(block, "c"))
      save_block(block, "// ", "fragment.c");
    if (is_in(block, "yaml"))
      compile_description(page, block);
    else if (!is_in(block, "sh") || !*script_of(block))
      continue;
    else if (!run_commands(page, block, output_after(page, i)))
      break;
    tried++;
  }
  return tried;
}

static void examples_and_commands_work(void) {
  Pages pages = read_manual();
  int tried = 0;
  FOR_EACH (page, pages) {
    const char *folder = FORMAT("%d-%s", page_at, strrchr(source_path(page.path), '/') + 1);
    folder_make(test_diagnostics(), folder);
    REQUIRE(chdir(folder) == 0);
    furnish_folder();
    tried += follow(&page);
    REQUIRE(chdir("..") == 0);
  }
  EXPECT_THAT(tried >= 25, "only %d blocks were found", tried);
}

static bool has_anchor(Pages pages, const char *path, const char *wanted) {
  FOR_EACH (page, pages)
    if (strcmp(page.path, path) == 0)
      FOR_EACH (anchor, page.anchors)
        if (strcmp(anchor, wanted) == 0)
          return true;
  return false;
}

// Gives the path in the repository, without the anchor.
static const char *destination_of(const Page *page, const char *link) {
  const char *file = arena_string(test_arena(), link, strcspn(link, "#"));
  if (!*file)
    return page->path;
  if (!starts_with(page->path, "docs/"))
    return file;
  return starts_with(file, "../") ? file + strlen("../") : FORMAT("docs/%s", file);
}

static void links_lead_somewhere(void) {
  Pages pages = read_manual();
  FOR_EACH (page, pages)
    FOR_EACH (link, page.links) {
      if (starts_with(link, "https://"))
        continue;
      const char *path = destination_of(&page, link);
      const char *anchor = strchr(link, '#');
      EXPECT_THAT(anchor ? has_anchor(pages, path, anchor + 1) : file_exists(source_path(path)),
                  "%s links to %s, which is not there", page.path, link);
    }
}

static void the_index_lists_every_page(void) {
  const char *index = file_text(source_path("docs/README.md"));
  Pages pages = read_manual();
  FOR_EACH (page, pages)
    if (starts_with(page.path, "docs/") && !strstr(page.path, "README"))
      EXPECT_CONTAINS(index, FORMAT("](%s) |", page.path + strlen("docs/")));
}

static void the_architecture_lists_every_pass(void) {
  const char *section = strstr(file_text(source_path("docs/architecture.md")), "\n## The passes");
  REQUIRE(section);
  const char *table = arena_string(test_arena(), section, strstr(section + 1, "\n## ") - section);
  Passes passes = default_pipeline();
  FOR_EACH (pass, passes)
    EXPECT_THAT(strstr(table, FORMAT("`%s`", pass->name)),
                "the table of passes in docs/architecture.md lacks `%s`", pass->name);
}

TEST_MAIN(TEST(examples_and_commands_work), TEST(links_lead_somewhere),
          TEST(the_index_lists_every_page), TEST(the_architecture_lists_every_pass))
