// One compilation unit, a subprogram for each function and a location on each instruction. It
// claims to be C, since that is how debuggers should treat its frames.
#include "codegen/llvm/debug.h"
#include "ir/origins.h"

#include <limits.h>
#include <llvm-c/DebugInfo.h>
#include <string.h>
#include <unistd.h>

enum { DWARF_VERSION = 4 };

struct Debug {
  LLVMDIBuilderRef builder;
  char folder[PATH_MAX]; // that relative paths start from
  Map files;             // by source
};

static LLVMMetadataRef file_of(Debug *debug, const Source *source) {
  static const Source nowhere = {"<generated>", NULL, .length = 0};
  source = source ? source : &nowhere;
  LLVMMetadataRef file = map_get(&debug->files, source);
  if (!file) {
    file = LLVMDIBuilderCreateFile(debug->builder, source->path, strlen(source->path),
                                   debug->folder, strlen(debug->folder));
    map_put(&debug->files, source, file);
  }
  return file;
}

static void add_flag(const Emitter *emitter, const char *name, int64_t value) {
  LLVMAddModuleFlag(emitter->module, LLVMModuleFlagBehaviorWarning, name, strlen(name),
                    LLVMValueAsMetadata(llvm_int(emitter, TYPE_I32, value, 1)));
}

void debug_start(Emitter *emitter, Position position) {
  Debug *debug = emitter->debug = NEW(emitter->arena, Debug);
  debug->builder = LLVMCreateDIBuilder(emitter->module);
  debug->files.arena = emitter->arena;
  if (!getcwd(debug->folder, sizeof debug->folder))
    debug->folder[0] = '\0';
  add_flag(emitter, "Dwarf Version", DWARF_VERSION);
  add_flag(emitter, "Debug Info Version", LLVMDebugMetadataVersion());
  LLVMDIBuilderCreateCompileUnit(debug->builder, LLVMDWARFSourceLanguageC99,
                                 file_of(debug, position.source), "kiln", strlen("kiln"), true, "",
                                 0, 0, "", 0, LLVMDWARFEmissionFull, 0, false, false, "", 0, "", 0);
}

void debug_describe(Emitter *emitter, LLVMValueRef function, Position position) {
  Debug *debug = emitter->debug;
  if (!debug)
    return;
  const char *name = LLVMGetValueName2(function, &(size_t){0});
  size_t length = length_without_origins(name); // a debugger knows a kernel by its number
  LLVMMetadataRef file = file_of(debug, position.source);
  LLVMMetadataRef type =
      LLVMDIBuilderCreateSubroutineType(debug->builder, file, NULL, 0, LLVMDIFlagZero);
  emitter->subprogram = LLVMDIBuilderCreateFunction(
      debug->builder, file, name, length, "", 0, file, position.line, type,
      LLVMGetLinkage(function) == LLVMInternalLinkage, true, position.line, LLVMDIFlagZero, true);
  LLVMSetSubprogram(function, emitter->subprogram);
  debug_locate(emitter, position);
}

void debug_locate(const Emitter *emitter, Position position) {
  Debug *debug = emitter->debug;
  if (!debug)
    return;
  LLVMMetadataRef scope = emitter->subprogram;
  LLVMMetadataRef file = position.source ? file_of(debug, position.source) : NULL;
  if (file && file != LLVMDIScopeGetFile(scope))
    scope = LLVMDIBuilderCreateLexicalBlockFile(debug->builder, scope, file, 0);
  LLVMSetCurrentDebugLocation2(emitter->builder,
                               LLVMDIBuilderCreateDebugLocation(emitter->context, position.line,
                                                                position.column, scope, NULL));
}

void debug_finish(const Emitter *emitter) {
  if (!emitter->debug)
    return;
  LLVMDIBuilderFinalize(emitter->debug->builder);
  LLVMDisposeDIBuilder(emitter->debug->builder);
}

// Where the string that starts at this quote ends.
static const char *closing_quote(const char *at) {
  for (at++; *at != '"'; at++)
    at += *at == '\\';
  return at;
}

void debug_join_paths(const char *assembly, Text *out) {
  for (const char *line; (line = strstr(assembly, "\n\t.file\t"));) {
    const char *folder = strchr(line, '"'), *end = closing_quote(folder);
    bool has_name = strncmp(end, "\" \"", 3) == 0;
    bool is_absolute = has_name && end[3] == '/';
    text_append(out, assembly, (size_t)((is_absolute ? folder + 1 : end) - assembly));
    text_put(out, has_name && !is_absolute ? "/" : "");
    assembly = has_name ? end + 3 : end;
  }
  text_put(out, assembly);
}
