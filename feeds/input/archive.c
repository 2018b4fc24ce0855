/* An archive, which `import` made, as an input. */
#include "engine/base/memory.h"
#include "engine/base/queue.h"
#include "engine/store/archive/reader.h"
#include "feeds/input/source.h"

#include <stdlib.h>

typedef struct {
    tr_source_options options;
    tr_archive_reader reader;
    tr_calendar *calendar; /* that of the import, if times are dates */
    const tr_layout *wanted;
    tr_batch blocks[2]; /* one is unpacked while the other is given */
} archive;

/* A file that cannot be read is left to the reader of tables, which says why. A lack of memory
 * proves nothing, so then opening it decides. */
static bool claims(const tr_source_options *options, const char *head, size_t length)
{
    if (length < sizeof TR_SQLITE_MAGIC ||
        memcmp(head, TR_SQLITE_MAGIC, sizeof TR_SQLITE_MAGIC) != 0 ||
        options->settings->reading.query)
        return false;
    tr_error why;
    tr_archive_reader reader = {0};
    bool found = tr_archive_open(&reader, options->path, options->settings->reading.table, &why);
    tr_archive_close(&reader);
    return found || why.memory;
}

static void close_archive(void *source)
{
    archive *self = source;
    tr_archive_close(&self->reader);
    tr_calendar_free(self->calendar);
    free(self);
}

static bool describe(archive *self, tr_source_facts *facts, tr_error *err)
{
    const tr_run_record *record = &self->reader.record;
    int64_t row_count = 0;
    if (!tr_archive_layout(self->reader.db, record->id, &facts->layout, err) ||
        !tr_archive_count(&self->reader, &row_count, err))
        return false;
    facts->estimated_rows = row_count > 0 ? (uint64_t)row_count : 1;
    facts->in_order = true;
    if (!facts->layout.dates_only) return true;
    self->calendar = tr_calendar_new(tr_properties_get(&record->settings, "tz"),
                                     tr_properties_get(&record->settings, "day-start"), err);
    return self->calendar != NULL;
}

static void *open_archive(const tr_source_options *options, tr_source_facts *facts, tr_error *err)
{
    archive *self = tr_allocate(sizeof *self, err);
    if (!self) return NULL;
    self->options = *options;
    if (tr_archive_open(&self->reader, options->path, options->settings->reading.table, err) &&
        describe(self, facts, err))
        return self;
    close_archive(self);
    return NULL;
}

/* A date means the same trading day in the reader's zone, as it would in a text file. */
static void move_dates(const archive *self, tr_batch *rows)
{
    int64_t *times = rows->time_ns;
    for (size_t row = 0; row < rows->count;) {
        int64_t stored_ns = times[row];
        int64_t moved_ns = tr_calendar_day_start(self->options.settings->calendar,
                                                 tr_calendar_day(self->calendar, stored_ns));
        while (row < rows->count && times[row] == stored_ns)
            times[row++] = moved_ns;
    }
}

/* On the queue's thread. The payload says which of the blocks to fill; the end leaves it empty. */
static bool unpack_next(void *source, tr_cursor *payload, tr_error *err)
{
    archive *self = source;
    tr_batch *rows = &self->blocks[tr_cursor_u64(payload)];
    if (!tr_archive_next(&self->reader, self->wanted, self->options.symbols, rows, err))
        return false;
    if (self->calendar) move_dates(self, rows);
    return true;
}

static bool give_blocks(archive *self, tr_queue *queue, const tr_input_reader *reader,
                        tr_error *err)
{
    for (uint64_t next = 0;; next = !next) {
        const tr_batch *ready = &self->blocks[!next];
        if (!tr_queue_send(queue, unpack_next, &next, sizeof next, err) ||
            (ready->count && !reader->on_rows(reader->context, ready, err)) ||
            !tr_queue_wait(queue, err))
            return false;
        if (!self->blocks[next].count) return true;
    }
}

static bool read_archive(void *source, const tr_input_reader *reader, tr_error *err)
{
    archive *self = source;
    self->wanted = reader->layout;
    if (!tr_archive_rewind(&self->reader, err)) return false;
    tr_queue *queue = tr_queue_new((tr_queue_handler){.context = self}, err);
    bool ok = queue && give_blocks(self, queue, reader, err);
    tr_queue_free(queue);
    tr_batch_free(&self->blocks[0]);
    tr_batch_free(&self->blocks[1]);
    return ok;
}

static bool report(const void *source, tr_notes *notes, tr_error *err)
{
    const archive *self = source;
    const tr_properties *imported = &self->reader.record.settings;
    bool is_adjusted =
        tr_properties_get(imported, "splits") || tr_properties_get(imported, "adjusted");
    return tr_notes_add(notes, "adjusted_twice",
                        is_adjusted && self->options.settings->reading.splits, err,
                        "%s was adjusted for splits when it was imported, and --splits adjusts it "
                        "again; list only the splits that came later",
                        tr_show_text(self->options.path).text);
}

const tr_source_kind tr_archive_source = {.name = "imported history",
                                          .claims = claims,
                                          .open = open_archive,
                                          .read = read_archive,
                                          .report = report,
                                          .close = close_archive};
