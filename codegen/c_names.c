// Names are matched against lists of shell patterns.
#include "codegen/c_names.h"
#include "ir/tensor/signature.h"

#include <fnmatch.h>
#include <string.h>

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyz_" CAPITALS DIGITS

static const char keywords[] =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr "
    "constinit continue contract_assert decltype default delete do double dynamic_cast else enum "
    "explicit export extern false float for friend goto if inline int long mutable namespace new "
    "noexcept not not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast requires restrict return short signed sizeof static static_assert "
    "static_cast struct switch template this thread_local throw true try typedef typeid typename "
    "typeof typeof_unqual union unsigned using virtual void volatile wchar_t while xor xor_eq "
    "_[A-Z_]*";

static const char standard_names[] =
    "NULL size_t ptrdiff_t max_align_t nullptr_t int[0-9]*_t uint[0-9]*_t int_least*_t "
    "uint_least*_t int_fast*_t uint_fast*_t intptr_t uintptr_t intmax_t uintmax_t INT[0-9]*_* "
    "UINT[0-9]*_* INT_LEAST* UINT_LEAST* INT_FAST* UINT_FAST* INTPTR_* UINTPTR_* INTMAX_* "
    "UINTMAX_* PTRDIFF_* SIG_ATOMIC_* SIZE_MAX SIZE_WIDTH WCHAR_* WINT_*";

static const char runtime_names[] =
    "kiln_context kiln_f16 kiln_bf16 kiln_number kiln_tensors kiln_status_message kiln_rt[0-9]* "
    "KILN_* omp_get_* pthread_* posix_* sched_?etaffinity sched_yield";

// Besides these, any name of three or more capitals may be a macro of a header included earlier.
static const char common_macros[] = "I B0 complex imaginary noreturn errno stdin stdout stderr "
                                    "IN near far small hyper interface pascal cdecl "
                                    "linux unix i386 math_errhandling L_tmpnam P_tmpdir PRI* SCN*";

static bool matches_any(const char *patterns, const char *name) {
  char pattern[32];
  for (size_t length = 0; *patterns; patterns += length + (patterns[length] == ' ')) {
    length = strcspn(patterns, " ");
    memcpy(pattern, patterns, length);
    pattern[length] = '\0';
    if (fnmatch(pattern, name, 0) == 0)
      return true;
  }
  return false;
}

static bool consists_of(const char *name, const char *characters) {
  return !name[strspn(name, characters)];
}

bool c_is_identifier(const char *name) {
  return *name && !strchr(DIGITS, *name) && consists_of(name, WORD_CHARACTERS);
}

bool c_is_reserved(const char *name) {
  return matches_any(keywords, name) || matches_any(standard_names, name) ||
         matches_any(runtime_names, name);
}

const char *c_replace_punctuation(Arena *arena, const char *name) {
  char *copy = arena_string(arena, name, strlen(name));
  for (char *at = copy; *(at += strspn(at, WORD_CHARACTERS));)
    *at = '_';
  return copy;
}

static bool may_be_macro(const char *name) {
  return (strlen(name) >= 3 && consists_of(name, CAPITALS DIGITS "_")) ||
         matches_any(common_macros, name);
}

static const char *claim_similar(Map *taken, const char *original) {
  Arena *arena = taken->arena;
  const char *stem = c_replace_punctuation(arena, original);
  bool starts_with_letter = *stem && !strchr(DIGITS "_", *stem);
  const char *name = arena_format(arena, starts_with_letter ? "%s_" : "p%s", stem);
  for (int number = 2; !map_add_named(taken, name); number++)
    name = arena_format(arena, "%s%s_%d", starts_with_letter ? "" : "p", stem, number);
  return name;
}

const char *const *c_parameter_names(Arena *arena, const Function *function) {
  const char **names = NEW_ARRAY(arena, const char *, function->params.count);
  Map taken = {.arena = arena};
  map_add_named(&taken, CONTEXT_NAME);
  FOR_EACH (param, function->params) {
    const char *name = param_argument_name(param);
    if (param_is_argument(param) && c_is_identifier(name) && !c_is_reserved(name) &&
        !may_be_macro(name) && map_add_named(&taken, name))
      names[param_at] = name;
  }
  FOR_EACH (param, function->params)
    if (!names[param_at])
      names[param_at] = param_is_argument(param) ? claim_similar(&taken, param_argument_name(param))
                                                 : names[param_at - 1];
  return names;
}
