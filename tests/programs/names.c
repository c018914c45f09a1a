// Prints a line for each name that users type or that their files hold. A release keeps them all.
#include <stdio.h>

#include "driver/cli/commands.h"
#include "driver/compile/dump.h"
#include "driver/compile/library.h"
#include "ir/loop/loop.h"
#include "ir/schedule/choices.h"

static void print_command(const Command *command) {
  for (const OptionGroup *const *group = command->groups; *group; group++)
    FOR_EACH (option, **group) {
      const char *value = option.value_name ? " VALUE" : "";
      printf("kiln %s %s%s\n", command->name, option.name, value);
      if (option.letter)
        printf("kiln %s -%c%s\n", command->name, option.letter, value);
      if (option.is_list || option.is_repeatable)
        printf("kiln %s %s%s%s\n", command->name, option.name, value,
               option.is_list ? ",..." : " ...");
    }
}

static void print_names(const char *noun, Names names) {
  FOR_EACH (name, names)
    printf("%s %s\n", noun, name);
}

static void print_passes(Arena *arena) {
  Names all = dump_step_names(arena), optional = {0};
  Passes passes = default_pipeline();
  FOR_EACH (pass, passes) {
    names_add(arena, &all, pass->name);
    if (!pass->required)
      names_add(arena, &optional, pass->name);
  }
  print_names("step", all);
  print_names("optional pass", optional);
}

int main(void) {
  Arena *arena = arena_create();
  for (int i = 0; commands[i]; i++)
    print_command(commands[i]);
  print_names("kind", library_kinds(arena));
  print_passes(arena);
  for (Choice choice = 0; choice < CHOICE_COUNT; choice++)
    FOR_EACH (value, *choice_info(choice))
      printf("choice %s=%d\n", choice_info(choice)->name, value);
  for (DType type = 0; type < TYPE_COUNT; type++)
    printf("type %s\n", type_name(type));
  for (Prim prim = 0; prim < PRIM_COUNT; prim++)
    printf("primitive %s of %d\n", prim_info(prim)->name, prim_info(prim)->arity);
  for (Opcode opcode = 0; opcode < OP_COUNT; opcode++)
    printf("instruction %s\n", opcode_name(opcode));
  arena_destroy(arena);
  return 0;
}
