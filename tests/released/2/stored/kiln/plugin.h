/* What a plugin can ask of kiln. A plugin is a shared library that adds passes and frontends. It
 * links against nothing: kiln hands it a table of functions.
 *
 *   static void start(const kiln_host *kiln, kiln_registry *registry) {
 *     kiln->add_pass(registry, "acme.tidy", "What it does", "simplified", run, NULL);
 *   }
 *   KILN_PLUGIN(start);
 *
 * A handle, and any string that kiln returns, lasts until the callback that got it returns, and is
 * for that thread alone. Strings that kiln is given are copied. The table lasts for ever.
 *
 * Callbacks may run on several threads at once, and must not throw or jump out; kiln never jumps
 * over them.
 *
 * A request that makes no sense is reported as an error in the compilation, and gives NULL or 0.
 * After that NULL may be passed on, so a plugin need not check each result. Types, primitives and
 * kinds of stage are named as in the text of the IR, and later versions may add more of them. */
#ifndef KILN_PLUGIN_H
#define KILN_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only if old plugins can no longer work. New functions go at the end of the table. */
#define KILN_PLUGIN_ABI 1

typedef struct kiln_host kiln_host;
typedef struct kiln_registry kiln_registry;       /* takes what a plugin adds */
typedef struct kiln_translation kiln_translation; /* takes the text that a frontend or pass makes */
typedef struct kiln_body kiln_body;               /* the stages of a function, variant or loop */
typedef struct kiln_stage kiln_stage;             /* defines each element of one or more tensors */
typedef struct kiln_expr kiln_expr; /* a pure scalar expression; equal ones are equal pointers */

typedef void kiln_pass(const kiln_host *kiln, kiln_body *body, void *user);

/* Is given an expression whose operands are already rewritten, and returns it or one of the same
 * type that replaces it. */
typedef const kiln_expr *kiln_rule(const kiln_host *kiln, kiln_body *body, const kiln_expr *expr,
                                   void *user);

/* Turns a file's bytes, which a NUL follows, into the text of a description or of IR. */
typedef void kiln_frontend(const kiln_host *kiln, kiln_translation *translation, const char *path,
                           const char *bytes, size_t length, void *user);

/* Is given one function's IR, which a NUL follows, and writes that which is to replace it. If it
 * writes nothing, the function stays as it is. */
typedef void kiln_text_pass(const kiln_host *kiln, kiln_translation *translation, const char *text,
                            size_t length, void *user);

struct kiln_host {
  /* The size of the table in the kiln that is running. */
  size_t size;

  /* `name` is OWNER.PASS, as in "acme.tidy", so that no pass of a later kiln can take it. Both
   * parts are made of a-z, 0-9 and '-', and start with a letter.
   *
   * At the `point` "read" it runs on the function as its frontend made it. At "simplified" it runs
   * after inlining and simplifying. At "specialized" it runs on each variant, simplified with its
   * guard, before products and sums fuse. */
  void (*add_pass)(kiln_registry *registry, const char *name, const char *summary,
                   const char *point, kiln_pass *pass, void *user);

  /* The frontend gets the files whose names end with `extension`, such as ".model". */
  void (*add_frontend)(kiln_registry *registry, const char *extension, kiln_frontend *frontend,
                       void *user);

  /* Appends to the text. */
  void (*write)(kiln_translation *translation, const char *text, size_t length);

  /* Reports an error in the file or text that was given. Lines and columns count from 1; line 0 is
   * the whole file. */
  void (*reject)(kiln_translation *translation, int32_t line, int32_t column, const char *message);

  /* The op's name and each generic's value: "rms_norm_f32". */
  const char *(*function_name)(kiln_body *body);

  /* The instruction set of a variant, such as "x86-64-v3" or "sm_80"; NULL at earlier points. */
  const char *(*target)(kiln_body *body);

  /* These point at where `expr` was written or, if it is NULL, at the op. */
  void (*error)(kiln_body *body, const kiln_expr *expr, const char *message);
  void (*warning)(kiln_body *body, const kiln_expr *expr, const char *message);

  /* A stage comes after those that it reads. Its kind is "map", "reduce", "scan", "sort",
   * "scatter" or "loop". The stages inside a loop are a body of their own, for which the pass is
   * called again. A branch is no stage, but a "select" between its sides. */
  int32_t (*stage_count)(kiln_body *body);
  kiln_stage *(*stage)(kiln_body *body, int32_t position);
  const char *(*stage_kind)(kiln_body *body, const kiln_stage *stage);

  /* A stage has a value for each of its tensors; in a reduction that is the state's update, and
   * in a sort the key. A loop has one, the most rounds that it runs. */
  int32_t (*value_count)(kiln_body *body, const kiln_stage *stage);
  const kiln_expr *(*value)(kiln_body *body, const kiln_stage *stage, int32_t position);

  /* A primitive such as "add", or a leaf: "constant", "load", "index", "attr", "state", "other". */
  const char *(*operation)(kiln_body *body, const kiln_expr *expr);
  const char *(*type)(kiln_body *body, const kiln_expr *expr);
  int32_t (*operand_count)(kiln_body *body, const kiln_expr *expr);
  const kiln_expr *(*operand)(kiln_body *body, const kiln_expr *expr, int32_t position);

  /* The name of the parameter that a load or an attr reads; NULL for anything else. */
  const char *(*parameter)(kiln_body *body, const kiln_expr *expr);

  /* The stage whose tensor a load reads; NULL for anything else. */
  kiln_stage *(*producer)(kiln_body *body, const kiln_expr *expr);

  /* Each says whether `expr` is a constant of its kind, and if so stores the value. Bools are
   * integers, and a u64 is given as its bits. */
  int32_t (*as_real)(kiln_body *body, const kiln_expr *expr, double *value);
  int32_t (*as_integer)(kiln_body *body, const kiln_expr *expr, int64_t *value);

  /* A float constant, rounded to its type, and an integer or bool one, which must fit. */
  const kiln_expr *(*real)(kiln_body *body, const char *type, double value);
  const kiln_expr *(*integer)(kiln_body *body, const char *type, int64_t value);

  /* Operands are never converted. `type` is the result's: "cast" and "bitcast" need it, and for the
   * other primitives it may be NULL. */
  const kiln_expr *(*build)(kiln_body *body, const char *primitive, const char *type,
                            const kiln_expr *const *operands, int32_t count);

  /* Applies a rule once to each expression of a stage, from the leaves up. That includes a
   * reduction's merge, and conditions and subscripts that are computed from data. A rule cannot
   * start another rewrite. */
  void (*rewrite)(kiln_body *body, kiln_stage *stage, kiln_rule *rule, void *user);

  /* As `add_pass`, with three more points. At "fused" the stages are in kernels, at "planned" those
   * have their loops, and at "lowered" the function is loop IR. The text is a dump without the
   * elements of consts. The new one is verified, and must keep the level, the symbol, the targets
   * and the signature. */
  void (*add_text_pass)(kiln_registry *registry, const char *name, const char *summary,
                        const char *point, kiln_text_pass *pass, void *user);
};

/* The one symbol that a plugin exports. Its first two fields never change. */
typedef struct kiln_plugin {
  uint32_t abi;
  uint32_t host_size; /* of the table that it was compiled with */
  void (*start)(const kiln_host *kiln, kiln_registry *registry);
} kiln_plugin;

extern __attribute__((visibility("default"))) const kiln_plugin kiln_plugin_entry;

/* `start` is called each time that the plugin is loaded, which may be many times in a process. */
#define KILN_PLUGIN(start)                                                                         \
  const kiln_plugin kiln_plugin_entry = {KILN_PLUGIN_ABI, sizeof(kiln_host), start}

#ifdef __cplusplus
}
#endif

#endif
