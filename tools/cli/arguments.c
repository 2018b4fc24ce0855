/* Command lines to settings, and the help that describes them. */
#include "engine/base/bytes.h"
#include "tools/cli/command.h"

#include <stdio.h>
#include <string.h>

enum { MAX_FORMULA_FILE_BYTES = 1 << 20, HELP_INDENT = 28 };

const cli_option *cli_find_option(const cli_command *command, const char *name, size_t length,
                                  char letter)
{
    for (size_t i = 0; i < CLI_MAX_OPTION_GROUPS && command->groups[i]; i++)
        for (const cli_option *option = command->groups[i]->options; option->name; option++)
            if (letter ? option->letter == letter
                       : strlen(option->name) == length && !memcmp(option->name, name, length))
                return option;
    return NULL;
}

static bool add_formula_text(const char *path, tr_settings *settings, tr_error *err)
{
    tr_bytes text = {0};
    bool ok = tr_bytes_add_file(&text, path, MAX_FORMULA_FILE_BYTES, err);
    if (ok && text.length && memchr(text.data, 0, text.length))
        ok = tr_fail(err, "%s: this is not UTF-8 text", tr_show(path, strlen(path)).text);
    ok = ok && tr_settings_add(settings, "formula-text", text.length ? text.data : "", err);
    tr_bytes_free(&text);
    return ok;
}

/* Takes the option at **next, and its value if that is the argument after it. */
static bool take_option(const cli_command *command, char ***next, tr_settings *settings,
                        tr_error *err)
{
    const char *argument = *(*next)++;
    bool is_long = argument[1] == '-';
    size_t length = is_long ? strcspn(argument, "=") : 2;
    const cli_option *option =
        cli_find_option(command, argument + 2, length - 2, (char)(is_long ? 0 : argument[1]));
    if (!option)
        return tr_fail_usage(err, "unknown option %s; see 'tickrank %s --help'",
                             tr_show(argument, length).text, command->name);

    const char *value = argument[length] ? argument + length + is_long : NULL;
    if (!option->value && value) return tr_fail_usage(err, "--%s takes no value", option->name);
    if (option->value && !value) {
        if (!**next) return tr_fail_usage(err, "--%s needs %s", option->name, option->value);
        value = *(*next)++;
    }
    if (!option->repeats && tr_settings_get(settings, option->name))
        return tr_fail_usage(err, "--%s is given twice", option->name);
    if (!tr_settings_add(settings, option->name, value ? value : "1", err)) return false;
    return !value || strcmp(option->name, "formula-file") != 0 ||
           add_formula_text(value, settings, err);
}

bool cli_parse(const cli_command *command, char **arguments, tr_settings *settings, bool *help,
               tr_error *err)
{
    bool options_ended = false;
    *help = false;
    while (*arguments) {
        const char *argument = *arguments;
        if (options_ended || argument[0] != '-' || !argument[1]) {
            if (!command->operands)
                return tr_fail_usage(err, "unexpected argument '%s'; see 'tickrank %s --help'",
                                     tr_show(argument, strlen(argument)).text, command->name);
            if (!tr_settings_add(settings, "input", *arguments++, err)) return false;
        } else if (strcmp(argument, "--") == 0) {
            options_ended = true;
            arguments++;
        } else if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
            *help = true;
            return true;
        } else if (!take_option(command, &arguments, settings, err)) {
            return false;
        }
    }
    if (command->operands && command->operands[0] != '[' && !tr_settings_get(settings, "input"))
        return tr_fail_usage(err, "%s needs %s; see 'tickrank %s --help'", command->name,
                             command->operands, command->name);
    return true;
}

static void print_option(const cli_option *option)
{
    int width = printf("  ");
    if (option->letter) width += printf("-%c, ", option->letter);
    width += printf("--%s %s", option->name, option->value ? option->value : "");
    if (width >= HELP_INDENT) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_INDENT - width, "", option->help);
}

void cli_print_help(const cli_command *command)
{
    printf("usage: tickrank %s%s%s%s\n\n%s\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "", command->groups[0] ? " [OPTION]..." : "",
           command->summary);
    if (command->example) printf("\n  %s\n", command->example);
    for (size_t i = 0; i < CLI_MAX_OPTION_GROUPS && command->groups[i]; i++) {
        printf("\n%s:\n", command->groups[i]->title);
        for (const cli_option *option = command->groups[i]->options; option->name; option++)
            print_option(option);
    }
}

void cli_print_notes(const tr_notes *notes)
{
    for (size_t i = 0; i < notes->count; i++)
        fprintf(stderr, "warning: %s\n", notes->items[i].message);
}
