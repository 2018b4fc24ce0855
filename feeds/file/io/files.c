#include "feeds/file/io/files.h"

#include "engine/base/bytes.h"
#include "engine/base/memory.h"
#include "engine/store/store.h"
#include "feeds/file/io/unpack.h"
#include "feeds/tick/words.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A folder being walked, inside those before it. */
typedef struct folder {
    const struct folder *outer;
    dev_t device;
    ino_t inode;
    size_t depth;
} folder;

static const char *why_unrelated(const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *dot = strrchr(name, '.');
    if (name[0] == '.' || strncmp(name, "~$", 2) == 0 || strstr(path, "__MACOSX/"))
        return "it is hidden";
    if (tr_sqlite_is_side_file(name)) return "it belongs to a database";
    bool is_document = tr_word_place("readme readmetxt license licensetxt licence licencetxt ",
                                     tr_fold(name, strlen(name)).text) >= 0;
    if (is_document || (dot && tr_word_place("md rst pdf html ipynb checksum bak ",
                                             tr_fold(dot, strlen(dot)).text) >= 0))
        return "it is not market data";
    return NULL;
}

static bool add_file(tr_files *files, tr_file file, const char *name, const char *archive,
                     tr_error *err)
{
    if (!TR_GROW(files->items, files->capacity, files->count + 1, err)) return false;
    file.name = strdup(name);
    file.archive = archive ? strdup(archive) : NULL;
    files->items[files->count++] = file;
    return (file.name && (file.archive || !archive)) || tr_fail_memory(err);
}

/* A zip archive being listed. */
typedef struct {
    tr_files *files;
    const char *path;
    bool is_workbook;
} listing;

static bool add_member(void *context, const tr_zip_member *member, tr_error *err)
{
    listing *zip = context;
    size_t length = strlen(member->name);
    if (length == 0 || member->name[length - 1] == '/') return true;
    zip->is_workbook = strcmp(member->name, "[Content_Types].xml") == 0 ||
                       strcmp(member->name, "META-INF/manifest.xml") == 0;
    if (zip->is_workbook)
        return tr_fail(err, "it is a workbook or document: save its table as CSV");
    tr_bytes name = {0};
    tr_bytes_printf(&name, "%s/%s", zip->path, member->name);
    tr_file file = {.in_folder = true, .bytes = member->bytes, .member_offset = member->offset};
    file.unrelated = name.failed ? NULL : why_unrelated(name.data);
    bool ok = tr_bytes_ok(&name, err) && add_file(zip->files, file, name.data, zip->path, err);
    tr_bytes_free(&name);
    return ok;
}

static void drop_from(tr_files *files, size_t kept)
{
    while (files->count > kept) {
        tr_file *file = &files->items[--files->count];
        free(file->name);
        free(file->archive);
        tr_spool_free(file->spool);
    }
}

static bool add_regular(tr_files *files, const char *path, tr_file file, tr_error *err)
{
    char magic[4] = "";
    size_t got;
    size_t before = files->count;
    if (!file.unrelated && !tr_sqlite_recognise(path, file.bytes, &file.is_sqlite, err))
        return false;
    if (file.is_sqlite && file.in_folder) file.unrelated = "it is a database";
    if (file.is_sqlite) return add_file(files, file, path, NULL, err);
    tr_file named = {.name = (char *)path, .bytes = file.bytes};
    if (!file.unrelated && !tr_file_read(&named, 0, magic, sizeof magic, &got, err)) return false;
    if (memcmp(magic, TR_ZIP_MAGIC, 4) != 0) return add_file(files, file, path, NULL, err);
    listing zip = {files, path, false};
    if (tr_zip_list(&named, add_member, &zip, err)) return true;
    if (!zip.is_workbook || !file.in_folder) return false;
    drop_from(files, before);
    file.unrelated = "it is a workbook or document";
    return add_file(files, file, path, NULL, err);
}

static bool add_pipe(tr_files *files, const char *path, bool is_stdin, tr_error *err)
{
    if (!add_file(files, (tr_file){.is_stdin = is_stdin}, path, NULL, err)) return false;
    int descriptor =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return tr_fail(err, "%s", strerror(errno));
    return (files->items[files->count - 1].spool = tr_spool_new(descriptor, err));
}

static bool add_stdin(tr_files *files, tr_error *err)
{
    struct stat status;
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].is_stdin) return tr_fail_usage(err, "'-' can be an input only once");
    if (fstat(STDIN_FILENO, &status) || !S_ISREG(status.st_mode) ||
        lseek(STDIN_FILENO, 0, SEEK_CUR))
        return add_pipe(files, "stdin", true, err);
    tr_file file = {.is_stdin = true, .bytes = (uint64_t)status.st_size};
    return add_file(files, file, "stdin", NULL, err);
}

static bool add_path(tr_files *files, const char *path, const folder *outer, tr_error *err);

static int by_bytes(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool add_folder(tr_files *files, const char *path, const folder *self, tr_error *err)
{
    for (const folder *outer = self->outer; outer; outer = outer->outer)
        if (outer->device == self->device && outer->inode == self->inode) return true;
    if (self->depth > TR_MAX_FOLDER_DEPTH)
        return tr_fail(err, "folders are nested more than %d deep", TR_MAX_FOLDER_DEPTH);
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, by_bytes);
    if (count < 0) return tr_fail(err, "%s: %s", tr_show(path, strlen(path)).text, strerror(errno));
    bool ok = true;
    tr_bytes inner = {0};
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (ok && strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
            tr_bytes_clear(&inner);
            tr_bytes_printf(&inner, "%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/", name);
            ok = tr_bytes_ok(&inner, err) && add_path(files, inner.data, self, err);
        }
        free(entries[i]);
    }
    free(entries);
    tr_bytes_free(&inner);
    return ok;
}

static bool add_path(tr_files *files, const char *path, const folder *outer, tr_error *err)
{
    struct stat status;
    tr_file file = {.in_folder = outer, .unrelated = outer ? why_unrelated(path) : NULL};
    if (file.unrelated) return add_file(files, file, path, NULL, err);
    if (stat(path, &status))
        return tr_fail(err, "%s: %s", tr_show(path, strlen(path)).text, strerror(errno));
    if (S_ISDIR(status.st_mode)) {
        folder self = {outer, status.st_dev, status.st_ino, outer ? outer->depth + 1 : 1};
        files->has_folder = true;
        return add_folder(files, path, &self, err);
    }
    file.bytes = (uint64_t)status.st_size;
    if (!S_ISREG(status.st_mode) && outer) file.unrelated = "it is not a regular file";
    bool ok = S_ISREG(status.st_mode) || outer ? add_regular(files, path, file, err)
                                               : add_pipe(files, path, false, err);
    return ok || tr_wrap(err, "%s", tr_show(path, strlen(path)).text);
}

bool tr_files_add(tr_files *files, const char *path, tr_error *err)
{
    return strcmp(path, "-") == 0 ? add_stdin(files, err) : add_path(files, path, NULL, err);
}

void tr_files_free(tr_files *files)
{
    drop_from(files, 0);
    free(files->items);
    *files = (tr_files){0};
}

bool tr_file_read(const tr_file *file, uint64_t offset, char *out, size_t length, size_t *got,
                  tr_error *err)
{
    if (file->spool) return tr_spool_read(file->spool, offset, out, length, got, err);
    /* Opening it for each read keeps thousands of files within the limit on open ones. */
    const char *path = file->archive ? file->archive : file->name;
    int descriptor = file->is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return tr_fail(err, "%s", strerror(errno));
    bool ok = tr_read_at(descriptor, offset, out, length, got, err);
    if (!file->is_stdin) close(descriptor);
    return ok;
}
