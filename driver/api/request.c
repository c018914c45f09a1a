// Everything in a request is checked and copied before the compiler sees it.
#include "driver/api/request.h"

#include <limits.h>
#include <string.h>

#include "driver/cli/pipeline_options.h"

// Nothing that kiln reads is larger than a dump with all the consts that it may have.
#define LARGEST_FILE ((size_t)3 << 30)

typedef struct Serving {
  Invocation *invocation;
  const kiln_request *request;
  void (*serve)(void *state);
  void *state;
} Serving;

Invocation *invocation_create(const Command *command) {
  Arena *arena = arena_create();
  Invocation *invocation = NEW(arena, Invocation);
  invocation->diagnostics.arena = arena;
  invocation->line = (CommandLine){
      .diagnostics = &invocation->diagnostics, .command = command, .given = {.arena = arena}};
  return invocation;
}

// The fields that an earlier header lacks are zero. A later header's request is welcome as long as
// it leaves its further fields at zero.
static kiln_request copy_request(CommandLine *line, const kiln_request *request) {
  kiln_request copy = {0};
  if (!request || request->size < offsetof(kiln_request, file_count) + sizeof copy.file_count)
    fail_usage(line, "%s needs a request whose size is sizeof(kiln_request)", line->command->name);
  for (size_t i = sizeof copy; i < request->size; i++)
    if (((const char *)request)[i])
      fail_usage(line, "the request uses fields that this libkiln lacks; use a newer one");
  memcpy(&copy, request, request->size < sizeof copy ? request->size : sizeof copy);
  return copy;
}

static void parse_words(CommandLine *line, const kiln_request *request) {
  Arena *arena = line->diagnostics->arena;
  if (request->word_count > INT_MAX || (request->word_count && !request->words))
    fail_usage(line, "the request does not have the %zu words that it claims", request->word_count);
  LIST(char *) words = {0};
  for (size_t i = 0; i < request->word_count; i++) {
    if (!request->words[i])
      fail_usage(line, "word %zu of the request is NULL", i);
    PUSH(arena, words, arena_format(arena, "%s", request->words[i]));
  }
  command_line_parse(line, words.count, words.items);
}

static void take_plugins(CommandLine *line, const kiln_request *request) {
  for (size_t i = 0; i < request->plugin_count; i++) {
    if (!request->plugins || !request->plugins[i])
      fail_usage(line, "plugin %zu of the request is NULL", i);
    PUSH(line->diagnostics->arena, line->plugins, request->plugins[i]);
  }
}

static void add_files(Invocation *invocation, const kiln_request *request) {
  for (size_t i = 0; i < request->file_count; i++) {
    kiln_file file = request->files ? request->files[i] : (kiln_file){0};
    if (!file.path || (file.length && !file.bytes))
      fail_usage(&invocation->line, "file %zu of the request lacks its path or its bytes", i);
    if (file.length > LARGEST_FILE)
      fail_usage(&invocation->line, "'%s' is larger than %zu GiB", file.path, LARGEST_FILE >> 30);
    if (!vfs_put(invocation->pipeline.loader.vfs, file.path, file.bytes, file.length))
      fail_usage(&invocation->line, "the request has two files at '%s'; leave one out", file.path);
  }
}

void invocation_refuse(Invocation *invocation, const char *option, const char *reason) {
  CommandLine *line = &invocation->line;
  for (const OptionGroup *const *group = line->command->groups; *group; group++)
    for (int i = 0; i < (*group)->count; i++)
      if (strcmp((*group)->items[i].name, option) == 0 && option_given(line, &(*group)->items[i]))
        fail_usage(line, "%s does not take %s, %s", line->command->name, option, reason);
}

static void serve_request(void *state) {
  const Serving *serving = state;
  Invocation *invocation = serving->invocation;
  kiln_request request = copy_request(&invocation->line, serving->request);
  parse_words(&invocation->line, &request);
  take_plugins(&invocation->line, &request);
  invocation_refuse(invocation, "--list-passes", "which prints");
  invocation_refuse(invocation, "--time-passes", "which prints");
  invocation->pipeline = pipeline_from_options(&invocation->line);
  add_files(invocation, &request);
  serving->serve(serving->state);
}

int32_t invocation_serve(Invocation *invocation, const kiln_request *request,
                         void (*serve)(void *state), void *state) {
  int32_t status = run_apart(&invocation->diagnostics, serve_request,
                             &(Serving){invocation, request, serve, state});
  return invocation->line.is_misused ? KILN_MISUSE : status;
}
