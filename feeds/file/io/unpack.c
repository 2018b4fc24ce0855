#include "feeds/file/io/unpack.h"

#include "engine/base/bytes.h"
#include "engine/base/memory.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* libarchive is loaded when a file needs it. Linking it, with the libxml2 and ICU that it brings,
 * would add 2 ms to every command: a quarter of a small run. */
#define LIBRARY "libarchive.so.13"
/* clang-format off */
#define FUNCTIONS(X) \
    X(read_new) X(read_free) X(read_open) X(read_set_seek_callback) X(read_next_header) \
    X(read_data) X(read_support_filter_by_code) X(read_support_format_raw) X(filter_bytes) \
    X(read_support_format_zip_seekable) X(read_support_format_zip_streamable) \
    X(error_string) X(entry_size) X(entry_is_encrypted)
/* clang-format on */
#define DECLARE(name) __typeof__(archive_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define LOAD(name) ok = ok && (self->name = dlsym(self->library, "archive_" #name));

enum { FIRST_READ_BYTES = 6 << 10 };

typedef struct {
    tr_filter filter;
    const char *packing;
    uint64_t bytes;   /* of the member or the archive being listed; else UINT64_MAX */
    uint64_t given;   /* to libarchive */
    tr_error *err;    /* of the call in progress */
    bool read_failed; /* below, so `err` has the cause */
    struct archive *archive;
    void *library;
    FUNCTIONS(DECLARE)
} unpacker;

static bool fail_because(const unpacker *self, const char *cause)
{
    return tr_fail(self->err,
                   "the %s archive is cut off or damaged, or packed in an unknown way: %.*s",
                   self->packing, (int)strcspn(cause, "\n"), cause);
}

static bool fail(const unpacker *self)
{
    const char *cause = self->error_string(self->archive);
    return !self->read_failed && fail_because(self, cause ? cause : "bad data");
}

/* Reads start small, since libarchive unpacks all that it is given and a sample needs little. */
static la_ssize_t give(struct archive *archive, void *context, const void **bytes)
{
    (void)archive;
    unpacker *self = context;
    tr_filter *in = self->filter.below;
    size_t length = tr_min_size(FIRST_READ_BYTES + self->given, TR_FILTER_BUFFER_BYTES);
    self->read_failed |= !in->left && !tr_filter_refill(in, length, self->err);
    if (self->read_failed) return ARCHIVE_FATAL;
    *bytes = in->at;
    length = in->left;
    in->left = 0;
    self->given += length;
    return (la_ssize_t)length;
}

static la_int64_t seek(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    (void)archive;
    unpacker *self = context;
    uint64_t *position = &self->filter.below->pulled;
    uint64_t origin = whence == SEEK_END ? self->bytes : whence == SEEK_CUR ? *position : 0;
    return (la_int64_t)(*position = origin + (uint64_t)offset);
}

static bool pull(tr_filter *filter, char *out, size_t length, size_t *got, tr_error *err)
{
    unpacker *self = (unpacker *)filter;
    self->err = err;
    la_ssize_t step = self->read_data(self->archive, out, length);
    if (step < 0) return fail(self);
    *got = (size_t)step;
    if (step) return true;
    /* libarchive would take a damaged header in mid-file for the end. */
    bool whole = self->bytes == UINT64_MAX
                     ? (uint64_t)self->filter_bytes(self->archive, -1) == self->given
                     : filter->pulled == self->bytes;
    return whole || fail_because(self, "its length is wrong");
}

static void release(tr_filter *filter)
{
    unpacker *self = (unpacker *)filter;
    if (self->archive) self->read_free(self->archive);
    if (self->library) dlclose(self->library);
}

static unpacker *push(tr_filter **top, const char *packing, uint64_t bytes, tr_error *err)
{
    unpacker *self = tr_filter_push(top, sizeof *self, pull, release, err);
    if (!self) return NULL;
    *self = (unpacker){self->filter, packing, bytes, .err = err};
    bool ok = (self->library = dlopen(LIBRARY, RTLD_LAZY | RTLD_NODELETE));
    FUNCTIONS(LOAD)
    if (!ok)
        tr_fail(err, "reading %s needs libarchive: %s", packing, dlerror());
    else if (!(self->archive = self->read_new()))
        tr_fail_memory(err);
    return self->archive ? self : NULL;
}

/* A warning is about a name that the locale lacks, or about a size, which reading checks again. */
static bool start(unpacker *self)
{
    struct archive_entry *entry;
    return (self->read_open(self->archive, self, NULL, give, NULL) == ARCHIVE_OK &&
            self->read_next_header(self->archive, &entry) >= ARCHIVE_WARN) ||
           fail(self);
}

bool tr_filter_push_unpacker(tr_filter **top, const char **packing, tr_error *err)
{
    static const struct {
        const char *name;
        int filter;
        size_t at;
        const char *magic;
    } kinds[] = {
        {"gzip", ARCHIVE_FILTER_GZIP, 0, "\x1f\x8b"},
        {"zstd", ARCHIVE_FILTER_ZSTD, 0, "\x28\xb5\x2f\xfd"},
        {"zstd", ARCHIVE_FILTER_ZSTD, 1, "\x2a\x4d\x18"}, /* a frame to skip */
        {"xz", ARCHIVE_FILTER_XZ, 0, "\3757zXZ"},
        {"bzip2", ARCHIVE_FILTER_BZIP2, 4, "1AY&SY"},
    };
    *packing = NULL;
    if (!tr_filter_refill(*top, TR_HEAD_BYTES, err)) return false;
    for (size_t i = 0; i < TR_COUNT(kinds); i++) {
        if (!tr_has_magic((*top)->at, (*top)->left, kinds[i].at, kinds[i].magic)) continue;
        *packing = kinds[i].name;
        if (kinds[i].filter == ARCHIVE_FILTER_GZIP) return tr_filter_push_gzip(top, err);
        unpacker *self = push(top, *packing, UINT64_MAX, err);
        if (!self) return false;
        /* With a warning, libarchive offers to start an external program. */
        if (self->read_support_filter_by_code(self->archive, kinds[i].filter) != ARCHIVE_OK)
            return tr_fail(err, "this system's libarchive cannot read %s", *packing);
        self->read_support_format_raw(self->archive);
        return start(self);
    }
    return true;
}

/* As a stream of one member, since opening the archive would read its whole directory again. */
bool tr_filter_push_member(tr_filter **top, uint64_t bytes, tr_error *err)
{
    unpacker *self = push(top, "zip", bytes, err);
    if (self) self->read_support_format_zip_streamable(self->archive);
    return self && start(self);
}

/* libarchive tells where a member's data starts, but not its header, and it converts names to the
 * locale. So this looks back for the header: 30 bytes, then a name and extra fields. */
static bool find_header(const tr_file *zip, uint64_t earliest, uint64_t data, tr_bytes *scratch,
                        tr_file *member, tr_error *err)
{
    enum { LENGTHS_AT = 26, NAME_AT = 30 };
    size_t length = tr_min_size(data - earliest, NAME_AT + 2 * UINT16_MAX);
    tr_bytes_clear(scratch);
    char *bytes = tr_bytes_extend(scratch, length);
    size_t got;
    if (!bytes) return tr_fail_memory(err);
    if (!tr_file_read(zip, data - length, bytes, length, &got, err)) return false;
    for (size_t back = NAME_AT; got == length && back <= length; back++) {
        char *header = bytes + length - back;
        uint16_t lengths[2];
        memcpy(lengths, header + LENGTHS_AT, sizeof lengths);
        if (memcmp(header, TR_ZIP_MAGIC, 4) != 0 ||
            back - NAME_AT < (size_t)lengths[0] + lengths[1])
            continue;
        header[NAME_AT + lengths[0]] = '\0';
        member->name = header + NAME_AT;
        member->member_offset = data - back;
        return true;
    }
    return tr_fail(err, "the zip archive is damaged");
}

static bool add_member(tr_files *files, tr_file member, tr_error *err)
{
    if (!*member.name || member.name[strlen(member.name) - 1] == '/') return true;
    if (asprintf(&member.name, "%s/%s", member.archive, member.name) < 0)
        return tr_fail_memory(err);
    bool ok = tr_files_append(files, member, err);
    free(member.name);
    return ok;
}

static bool add_members(unpacker *self, const tr_file *zip, tr_bytes *scratch, tr_files *files)
{
    self->read_support_format_zip_seekable(self->archive);
    self->read_set_seek_callback(self->archive, seek);
    if (self->read_open(self->archive, self, NULL, give, NULL) != ARCHIVE_OK) return fail(self);
    for (uint64_t earliest = 0;;) {
        struct archive_entry *entry;
        int status = self->read_next_header(self->archive, &entry);
        if (status == ARCHIVE_EOF) return true;
        if (status < ARCHIVE_WARN) return fail(self);
        if (self->entry_is_encrypted(entry))
            return tr_fail(self->err, "the zip archive is encrypted: unpack it first");
        uint64_t data = (uint64_t)self->filter_bytes(self->archive, 0);
        tr_file member = {
            .archive = zip->name, .in_folder = true, .bytes = (uint64_t)self->entry_size(entry)};
        if (!find_header(zip, earliest, data, scratch, &member, self->err) ||
            !add_member(files, member, self->err))
            return false;
        earliest = data;
    }
}

bool tr_zip_list(const tr_file *zip, tr_files *files, tr_error *err)
{
    tr_filter *top = NULL;
    tr_bytes scratch = {0};
    unpacker *self =
        tr_filter_push_file(&top, zip, 0, err) ? push(&top, "zip", zip->bytes, err) : NULL;
    bool ok = self && add_members(self, zip, &scratch, files);
    tr_bytes_free(&scratch);
    tr_filter_free(top);
    return ok;
}
