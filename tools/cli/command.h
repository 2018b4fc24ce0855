/* The commands of `tickrank`, and their options as data for parsing and help. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "engine/base/notes.h"
#include "engine/base/settings.h"

typedef struct {
    const char *name;  /* without dashes; also the name of its setting */
    const char *value; /* a placeholder such as FILE, or NULL for a flag, whose setting is "1" */
    const char *help;
    char letter;
    bool repeats;
} cli_option;

typedef struct {
    const char *title;
    const cli_option *options; /* ends with a NULL name */
} cli_option_group;

#define CLI_MAX_OPTION_GROUPS 10

typedef struct {
    const char *name;
    const char *operands; /* such as "INPUT..."; each becomes an `input` setting. NULL for none */
    const char *summary;
    const char *example; /* may be NULL */
    const cli_option_group *groups[CLI_MAX_OPTION_GROUPS];
    /* A failure exits with 1, or with 2 after tr_fail_usage. */
    bool (*run)(tr_settings *settings, tr_error *err);
} cli_command;

/* Ends with NULL. */
extern const cli_command *const cli_commands[];

extern const cli_option_group cli_formula_options;
extern const cli_option_group cli_bar_options;
extern const cli_option_group cli_reading_options;
extern const cli_option_group cli_device_options;
extern const cli_option_group cli_feed_options;
extern const cli_option_group cli_publish_options;
extern const cli_option_group cli_key_options;

/* By its letter, if that is not 0, or else by its name. NULL if the command has no such option. */
const cli_option *cli_find_option(const cli_command *command, const char *name, size_t length,
                                  char letter);

/* Turns the arguments after the command's name into settings. -f FILE gives `formula-file` and
 * then `formula-text`. Sets *help, and stops, at --help. */
bool cli_parse(const cli_command *command, char **arguments, tr_settings *settings, bool *help,
               tr_error *err);

void cli_print_help(const cli_command *command);
void cli_print_notes(const tr_notes *notes);

#endif
