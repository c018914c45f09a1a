// Tests of static and shared libraries, made from objects that the C compiler provides.
#include "codegen/link.h"

#include <stdlib.h>
#include <string.h>

#include "codegen/archive.h"
#include "tests/support/process.h"

enum { OBJECT_COUNT = 3 };

static MemoryFile object_from(const char *name, const char *source) {
  write_file("source.c", source);
  REQUIRE_SUCCESS(RUN(c_compiler(), "-fPIC", "-c", "source.c", "-o", "source.o"));
  Text object = read_file("source.o");
  return (MemoryFile){name, object.data, .size = object.length};
}

// The second object needs the first, which a linker finds only through the index.
static const MemoryFile *make_objects(void) {
  MemoryFile objects[OBJECT_COUNT] = {
      object_from("a_name_too_long_for_a_header.o", "__attribute__((weak)) int six = 6;"),
      object_from("fifteen_chars.o", "extern int six; double cbrt(double); static int k = 343;"
                                     "int answer(void) { return six * (int)(cbrt(k) + 0.5); }"),
      object_from("another_long_name.o", "int spare;")};
  objects[0].size++; // takes in the NUL, since a member of odd size needs padding
  write_file("main.c", "int answer(void); int main(void) { return answer(); }\n");
  return arena_copy(test_arena(), objects, sizeof objects);
}

static void make_archive(const MemoryFile *objects, int count) {
  MemoryFile file = archive_of(test_arena(), FORMAT_ELF, "lib.a", objects, count);
  Text archive = memory_file_text(test_arena(), &file);
  write_bytes("libk.a", archive.data, archive.length);
}

static void archives_link_with_every_linker(void) {
  make_archive(make_objects(), OBJECT_COUNT);
  static const char *const linkers[] = {"bfd", "gold", "lld"};
  for (int i = 0; i < COUNT_OF(linkers); i++) {
    if (!has_program(arena_format(test_arena(), "ld.%s", linkers[i]))) {
      skip_test(arena_format(test_arena(), "ld.%s is not installed", linkers[i]));
      continue;
    }
    const char *choice = arena_format(test_arena(), "-fuse-ld=%s", linkers[i]);
    REQUIRE_SUCCESS(COMPILE_C(choice, "main.c", "libk.a", "-o", "main"));
    EXPECT_STATUS(RUN("./main"), 42);
  }
}

static void archives_list_members_and_symbols(void) {
  make_archive(make_objects(), OBJECT_COUNT);
  EXPECT_STRING(RUN("ar", "t", "libk.a").out,
                "a_name_too_long_for_a_header.o\nfifteen_chars.o\nanother_long_name.o\n");
  EXPECT_CONTAINS(RUN("env", "LC_ALL=C", "nm", "--print-armap", "libk.a").out,
                  "Archive index:\nsix in a_name_too_long_for_a_header.o\n"
                  "answer in fifteen_chars.o\nspare in another_long_name.o\n\n");
  EXPECT_CONTAINS(RUN("env", "LC_ALL=C", "TZ=UTC", "ar", "tv", "libk.a").out, "Jan  1 00:00 1970");
}

static void an_archive_may_be_empty(void) {
  make_archive(NULL, 0);
  write_file("main.c", "int main(void) { return 0; }\n");
  EXPECT_SUCCESS(COMPILE_C("main.c", "libk.a", "-o", "main"));
}

// Links in a temporary folder whose name a shell would misread.
static void use_compiler(const char *command) {
  folder_make(test_diagnostics(), "t m;p");
  setenv("TMPDIR", "t m;p", 1);
  setenv("CC", command, 1);
}

static void shared_libraries_load_and_repeat(void) {
  const MemoryFile *objects = make_objects();
  use_compiler(arena_format(test_arena(), " %s  -O1 ", c_compiler()));
  MemoryFile library_file =
      link_shared(test_diagnostics(), host_triple(), "k,1", objects, OBJECT_COUNT).file;
  Text library = memory_file_text(test_arena(), &library_file);
  MemoryFile again_file =
      link_shared(test_diagnostics(), host_triple(), "k,1", objects, OBJECT_COUNT).file;
  Text again = memory_file_text(test_arena(), &again_file);
  EXPECT(library.length == again.length && memcmp(library.data, again.data, again.length) == 0);
  EXPECT_STRING(list_folder("t m;p"), "");
  unsetenv("TMPDIR");

  write_bytes("libk,1.so", library.data, library.length);
  REQUIRE_SUCCESS(COMPILE_C("main.c", "libk,1.so", "-o", "main"));
  EXPECT_STATUS(RUN("env", "LD_LIBRARY_PATH=.", "./main"), 42);
  const char *needs = RUN("readelf", "--dynamic", "libk,1.so").out;
  EXPECT_CONTAINS(needs, "[libk,1.so]");
  EXPECT_CONTAINS(needs, "[libm.so");
  EXPECT_LACKS(needs, "libgcc");
}

static void link_one(void *object) {
  link_shared(test_diagnostics(), host_triple(), "k", object, 1);
}

static void failures_are_explained(void) {
  MemoryFile object = object_from("k.o", "void absent(void); void f(void) { absent(); }");
  const char *const cases[][2] = {
      {c_compiler(), "absent"},
      {"./no-compiler", "cannot run './no-compiler' to link libk.so: No such file or directory; "
                        "install a C compiler"},
      {"false", "'false' could not link libk.so (status 1)\n"},
      {"true", "'true' did not write libk.so"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    use_compiler(cases[i][0]);
    EXPECT_CONTAINS(messages_of(link_one, &object), cases[i][1]);
    EXPECT_STRING(list_folder("t m;p"), "");
  }
  setenv("TMPDIR", "nowhere", 1);
  EXPECT_CONTAINS(messages_of(link_one, &object), "cannot write in 'nowhere'");
  unsetenv("TMPDIR");
}

TEST_MAIN(TEST(archives_link_with_every_linker), TEST(archives_list_members_and_symbols),
          TEST(an_archive_may_be_empty), TEST(shared_libraries_load_and_repeat),
          TEST(failures_are_explained))
