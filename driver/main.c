// The kiln program.
#include "driver/cli/commands.h"

int main(int argc, char **argv) {
  return run_command_line(argc > 0 ? argc - 1 : 0, argv + 1);
}
