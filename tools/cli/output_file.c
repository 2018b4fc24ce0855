#include "tools/cli/output_file.h"

#include "feeds/tick/words.h"
#include "tools/cli/table.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

const cli_table_writer *cli_tables;

static bool choose_format(cli_output *output, tr_error *err)
{
    const char *dot = strrchr(basename(output->path), '.');
    tr_cell ending = tr_cell_of(dot ? dot : ".csv");
    tr_excerpt name = tr_show_text(output->path);
    if (tr_is_listed("csv txt ", ending)) return true;
    if (tr_is_listed("parquet parq pq pqt ", ending)) output->format = "parquet";
    if (tr_is_listed("feather arrow ipc ", ending)) output->format = "feather";
    if (!output->format)
        return tr_fail_usage(
            err, "-o %s: the name must end in .csv, .parquet or .feather; SQLite needs --db",
            name.text);
    return cli_tables ||
           tr_fail_usage(err,
                         "-o %s: this command writes only CSV; use the one that comes with the "
                         "Python package (pip install ./tools/python)",
                         name.text);
}

static bool is_file(const char *path, const struct stat *file)
{
    struct stat other;
    return stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

/* An option names a file as PATH, NAME=PATH, or for --groups NAME=PATH:COLUMN. */
static bool names_file(const char *value, const struct stat *file)
{
    const char *equals = strchr(value, '='), *path = equals ? equals + 1 : value;
    const char *colon = strrchr(path, ':');
    char before_colon[PATH_MAX] = "";
    if (colon) snprintf(before_colon, sizeof before_colon, "%.*s", (int)(colon - path), path);
    return is_file(value, file) || is_file(path, file) || is_file(before_colon, file);
}

static bool is_in_use(const tr_settings *settings, const struct stat *file)
{
    for (size_t i = 0; i < settings->given.count; i++) {
        tr_property pair = settings->given.items[i];
        const char *placeholder = tr_option_find(settings->command, pair.name)->placeholder;
        if (placeholder && (strstr(placeholder, "FILE") || strstr(placeholder, "INPUT")) &&
            strcmp(pair.name, "output") != 0 && names_file(pair.value, file))
            return true;
    }
    return false;
}

bool cli_output_open(cli_output *output, const tr_settings *settings, tr_error *err)
{
    const char *path = settings->output.file;
    *output = (cli_output){.file = stdout};
    if (!path || !strcmp(path, "-")) return true;
    *output = (cli_output){.path = path};
    if (!choose_format(output, err)) return false;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISREG(status.st_mode) && is_in_use(settings, &status))
        return tr_fail_usage(err, "-o %s would replace an input or the database",
                             tr_show_text(path).text);
    /* A link, such as /dev/stdout, is written through. Readers of folders skip a hidden draft. */
    if (lstat(path, &status) != 0 || S_ISREG(status.st_mode)) {
        const char *name = basename(path);
        tr_bytes_printf(&output->draft, "%.*s.%.200s.%d", (int)(name - path), path, name, getpid());
        if (!tr_bytes_ok(&output->draft, err)) return false;
    }
    output->file = output->draft.length ? fopen(output->draft.data, "wxe") : fopen(path, "we");
    return output->file || tr_fail_file(err, path, strerror(errno));
}

void cli_output_attach(const cli_output *output, tr_job_hooks *hooks)
{
    if (output->format)
        hooks->results = cli_tables->sink(output->format, fileno(output->file));
    else
        hooks->csv = output->file;
}

bool cli_output_view(const cli_output *output, sqlite3 *db, const char *view, tr_error *err)
{
    return output->format
               ? cli_tables->write_view(output->format, fileno(output->file), db, view, err)
               : cli_print_csv(output->file, db, view, err);
}

bool cli_output_close(cli_output *output, bool ok, tr_error *err)
{
    if (output->path && output->file) {
        const char *draft = output->draft.data;
        bool is_whole = !ferror(output->file);
        is_whole &= fclose(output->file) == 0;
        if (ok && (!is_whole || (draft && rename(draft, output->path) != 0)))
            ok = tr_fail_file(err, output->path, strerror(errno));
        if (!ok && draft) unlink(draft);
    }
    tr_bytes_free(&output->draft);
    return ok;
}
