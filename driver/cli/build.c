// kiln build: compiles descriptions into a library.
#include "driver/cli/build.h"

#include "codegen/host.h"
#include "driver/cli/commands.h"
#include "driver/cli/depfile.h"
#include "driver/cli/help.h"
#include "driver/cli/messages.h"
#include "driver/cli/output.h"
#include "driver/cli/pipeline_options.h"
#include "driver/cli/progress.h"
#include "driver/cli/targets.h"
#include "driver/compile/units.h"
#include "driver/jit/ahead.h"
#include "driver/pipeline.h"
#include "driver/write/outputs.h"

enum { OUTPUT, DEPFILE, CMAKE_DEPFILE };

static const Option command_options[] = {
    [OUTPUT] = {"--output", 'o', "DIR", .help = "The folder to write into"},
    [DEPFILE] = {"--depfile", .value_name = "FILE",
                 .help = "Write a rule for Make or Ninja that names each file that was read"},
    [CMAKE_DEPFILE] = {"--cmake-depfile", .value_name = "FILE",
                       .help = "The same for CMake's DEPFILE, with any paths"},
    DIAGNOSTICS_OPTION,
    HELP_OPTION,
};

static const OptionGroup group = {"Options", command_options, COUNT_OF(command_options)};

enum { NAME, TRIPLE, TARGET, EMIT, PLAIN, WEIGHTS, SHAPES, DEBUG_INFO, JOBS, NO_CACHE };

static const Option options[] = {
    [NAME] = {"--name", .value_name = "LIBRARY",
              .help = "The name of the library and the prefix of its symbols (default: the first "
                      "file's stem, or a dump's library)"},
    [TRIPLE] = {"--triple", .value_name = "TRIPLE",
                .help = "The architecture and system to build for, such as aarch64-linux-gnu, "
                        "x86_64-windows-msvc or arm64-apple-macos (default: this machine's)"},
    [TARGET] = {"--target", .value_name = "TARGET", .is_list = true,
                .help = "x86-64, x86-64-v2 to -v4, -v4-vnni, -v4-bf16, aarch64, aarch64-dotprod, "
                        "-i8mm, -bf16, a CPU's name, native, or "
                        "for GPU functions sm_75 and later; a call runs the best one that its "
                        "machine can (default: a portable set)"},
    [EMIT] = {"--emit", .value_name = "KIND", .is_list = true,
              .help = "static, shared, obj, ll, bc, asm, ptx or python", .fallback = "static"},
    [PLAIN] = {"--plain", .help =
                              "Make functions that a compiler can inline: one target, one thread, "
                              "no dispatch and no runtime"},
    [WEIGHTS] = {"--weights", .value_name = "PLACE",
                 .help =
                     "Where the consts go: embedded, file for LIBRARY.weights, or auto for a file "
                     "if they are over 1.5 GiB",
                 .fallback = "auto"},
    [SHAPES] = SHAPES_OPTION,
    [DEBUG_INFO] = {"--debug-info", 'g',
                    .help = "Point debuggers and profilers at the description's lines"},
    [JOBS] = {"--jobs", 'j', "COUNT",
              .help =
                  "The most functions and kernels to compile at once (default: one for each core)"},
    [NO_CACHE] = NO_CACHE_OPTION,
};

const OptionGroup library_options = {"The library", options, COUNT_OF(options)};

static const char *check_name(CommandLine *line, const char *name) {
  const char *problem = library_name_problem(line->diagnostics->arena, name);
  if (problem)
    fail_usage(line, "a library cannot be named '%s': %s%s", name, problem,
               option_given(line, &options[NAME]) ? "" : "; choose a name with --name");
  return name;
}

// Unless one is named, the target is the least of the usual ones.
static void make_plain(CommandLine *line, Library *library) {
  if (!option_given(line, &options[TARGET]))
    library->targets = (Targets){.items = &LAST(library->targets), .count = 1};
  if (library->targets.count > 1 || library->targets.items[0].is_gpu)
    fail_usage(line, "--plain takes one target, which must be a CPU");
  if (library->weights == WEIGHTS_IN_FILE || names_contain(library->kinds, "python"))
    fail_usage(line, "%s needs kiln's runtime; leave out --plain",
               library->weights == WEIGHTS_IN_FILE ? "a file of weights" : "a Python module");
  library->weights = WEIGHTS_EMBEDDED;
  library->is_plain = true;
}

static void settle_triple(CommandLine *line, Library *library) {
  if (!library->triple)
    library->triple = triple_for_targets(library->targets);
  require_targets_of(line, library->triple, library->targets);
  if (!library->triple->runtime->size && !library->is_plain)
    fail(line->diagnostics, NOWHERE,
         "this kiln was built without Clang, and so has no runtime for %s; install Clang and build "
         "kiln again",
         library->triple->name);
}

Library library_from_options(CommandLine *line, Pipeline *pipeline) {
  Names paths = command_line_files(line);
  const char *name = option_value(line, &options[NAME]);
  Library library = {.name = name ? check_name(line, name) : NULL};
  library.triple = triple_from_option(line, &options[TRIPLE]);
  library.targets =
      option_given(line, &options[TARGET])
          ? targets_from_option(line, &options[TARGET])
          : usual_targets(line->diagnostics->arena,
                          library.triple ? library.triple->architecture : HOST_ARCHITECTURE);
  library.kinds =
      option_choices(line, &options[EMIT], library_kinds(line->diagnostics->arena), "kind");
  static const char *const places[] = {
      [WEIGHTS_AUTO] = "auto", [WEIGHTS_EMBEDDED] = "embedded", [WEIGHTS_IN_FILE] = "file"};
  library.weights = (WeightsPlace)option_choice(line, &options[WEIGHTS], NAMES_OF(places), "place");
  library.debug_info = option_given(line, &options[DEBUG_INFO]);
  pipeline->workers.threads = option_given(line, &options[JOBS])
                                  ? option_integer(line, &options[JOBS], 1)
                                  : host_core_count();
  pipeline->cache = cache_from_option(line, &options[NO_CACHE]);

  Functions functions = loader_read(&pipeline->loader, paths);
  if (!name)
    library.name = check_name(line, pipeline_library_name(pipeline, functions, paths.items[0]));
  library.targets =
      targets_for_functions(line, &options[TARGET], pipeline, functions, library.targets);
  if (option_given(line, &options[PLAIN]))
    make_plain(line, &library);
  settle_triple(line, &library);
  pipeline->manager.dump.triple = library.triple;
  if (names_contain(library.kinds, "ptx") &&
      !targets_of_kind(line->diagnostics->arena, library.targets, true).count)
    fail_usage(line, "PTX is code for a GPU, so --emit ptx needs a target such as sm_80");
  library.units = pipeline_make_units(pipeline, functions, library.name, library.targets);
  tuning_warn_of_strangers(&pipeline->tuning, library.units, line->diagnostics);
  specialize_ahead(pipeline, library.units, option_values(line, &options[SHAPES]));
  return library;
}

static Depfile choose_depfile(CommandLine *line) {
  const char *plain = option_value(line, &command_options[DEPFILE]);
  const char *for_cmake = option_value(line, &command_options[CMAKE_DEPFILE]);
  if (plain && for_cmake)
    fail_usage(line, "a build has one depfile; leave out --depfile or --cmake-depfile");
  return (Depfile){plain ? plain : for_cmake, .is_for_cmake = for_cmake != NULL};
}

static void build(CommandLine *line) {
  command_line_files(line);
  const char *folder = output_path(line, &command_options[OUTPUT]);
  Depfile depfile = choose_depfile(line);
  Pipeline pipeline = pipeline_from_options(line);
  pipeline.workers.progress = terminal_progress();
  Library wanted = library_from_options(line, &pipeline);
  BuiltLibrary library = library_build(&pipeline, &wanted);
  Outputs outputs = {.folder = folder,
                     .files = library.files.items,
                     .count = library.files.count,
                     .inputs = loader_inputs(&pipeline.loader),
                     .library = library.name,
                     .hash = library.hash,
                     .kin = library_file_patterns(line->diagnostics->arena, library.name)};
  if (depfile.path)
    depfile_add(depfile, &outputs, &pipeline);
  outputs_write(&outputs, line->diagnostics);
  print_timings(line, &pipeline);
}

const Command build_command = {
    .name = "build",
    .usage = "kiln build FILE... -o DIR [OPTION...]",
    .summary = "Compile descriptions, or dumps of IR, into a library",
    .details = "This writes LIBRARY.h, LIBRARY.manifest.json and the code in each form that --emit "
               "names, or on failure nothing.",
    .groups = {&group, &library_options, &numerics_options, &tuning_options, &model_options,
               &plugin_options, &inspection_options},
    .run = build,
};
