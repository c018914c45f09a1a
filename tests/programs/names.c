// Prints a line for each name that scripts use, and for each choice that a tuning file may hold.
#include <stdio.h>

#include "driver/cli/commands.h"
#include "driver/compile/library.h"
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

int main(void) {
  Arena *arena = arena_create();
  for (int i = 0; commands[i]; i++)
    print_command(commands[i]);
  print_names("kind", library_kinds(arena));
  for (Choice choice = 0; choice < CHOICE_COUNT; choice++)
    FOR_EACH (value, *choice_info(choice))
      printf("choice %s=%s\n", choice_info(choice)->name, choice_value_text(arena, choice, value));
  for (DType type = 0; type < TYPE_COUNT; type++)
    printf("type %s\n", type_name(type));
  arena_destroy(arena);
  return 0;
}
