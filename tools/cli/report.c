#include "tools/cli/report.h"

#include "engine/base/bytes.h"
#include "tools/report/report.h"

#include <string.h>

const cli_option_group cli_report_options = {
    "Report",
    (const cli_option[]){
        {"report", "FILE.html", "draw the results as one page that opens offline", 0, false},
        {0},
    },
};

bool cli_report_check(const tr_settings *settings, tr_error *err)
{
    const char *path = tr_settings_get(settings, "report");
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
    const char *path = tr_settings_get(settings, "report");
    if (!path) return true;
    tr_bytes line = {0};
    tr_bytes_printf(&line, "tickrank %s", command->name);
    for (const tr_setting *item = settings->items; item < settings->items + settings->count;
         item++) {
        const cli_option *option = cli_find_option(command, item->name, strlen(item->name), 0);
        if (option) tr_bytes_printf(&line, " --%s", option->name);
        if (option ? option->value != NULL : strcmp(item->name, "input") == 0)
            add_shell_word(&line, item->value);
    }
    bool ok = tr_bytes_ok(&line, err) && tr_report_write(db, name, line.data, path, err);
    tr_bytes_free(&line);
    return ok;
}
