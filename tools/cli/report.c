#include "tools/cli/report.h"

#include "engine/base/bytes.h"
#include "tools/report/report.h"

#include <string.h>

bool cli_report_check(const tr_settings *settings, tr_error *err)
{
    const char *path = settings->output.report;
    return !path || tr_report_check(path, err);
}

static void add_shell_word(tr_bytes *line, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=:,./%@";
    if (*word && !word[strspn(word, plain)]) {
        tr_bytes_printf(line, " %s", word);
        return;
    }
    tr_bytes_printf(line, " '");
    for (; *word; word++)
        tr_bytes_add(line, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    tr_bytes_printf(line, "'");
}

bool cli_report_write(const cli_command *command, const tr_settings *settings, sqlite3 *db,
                      const char *name, tr_error *err)
{
    const char *path = settings->output.report;
    if (!path) return true;
    tr_bytes line = {0};
    tr_bytes_printf(&line, "tickrank %s", command->name);
    for (size_t i = 0; i < settings->given.count; i++) {
        tr_property pair = settings->given.items[i];
        const tr_option *option = tr_option_find(command->options, pair.name);
        if (option->help) tr_bytes_printf(&line, " --%s", option->name);
        if (option->help ? option->placeholder != NULL : strcmp(pair.name, "input") == 0)
            add_shell_word(&line, pair.value);
    }
    bool ok = tr_bytes_ok(&line, err) && tr_report_write(db, name, line.data, path, err);
    tr_bytes_free(&line);
    return ok;
}
