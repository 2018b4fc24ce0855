#include "tools/cli/command.h"

#define CLI_COMMAND(name) extern const cli_command cli_##name##_command;
#include "tools/cli/commands.def"
#undef CLI_COMMAND

#define CLI_COMMAND(name) &cli_##name##_command,
const cli_command *const cli_commands[] = {
#include "tools/cli/commands.def"
    NULL};
