/* A segment of a journal as an input: the ticks that the live run accepted. */
#include "feeds/input/source.h"
#include "engine/base/memory.h"
#include "feeds/journal/segment.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    tr_source_options options;
    uint64_t rejected;
} journal_source;

/* A kill can leave the newest segment empty. */
static bool claims(const tr_source_options *options, const char *head, size_t length)
{
    const char *suffix = strrchr(options->path, '.');
    if (length == 0) return suffix && strcmp(suffix, TR_SEGMENT_SUFFIX) == 0;
    return length >= TR_SEGMENT_MAGIC_BYTES &&
           memcmp(head, TR_SEGMENT_MAGIC, TR_SEGMENT_MAGIC_BYTES) == 0;
}

static bool load(const tr_source_options *options, size_t limit, tr_segment *segment, tr_error *err)
{
    return tr_segment_load(segment, AT_FDCWD, options->path, limit, options->symbols, err) ||
           tr_wrap_file(err, options->path);
}

static void *open_source(const tr_source_options *options, tr_source_facts *facts, tr_error *err)
{
    static const tr_layout least = {.field_count = 1, .names = {"close"}, .ticks = true};
    tr_segment segment = {0};
    bool ok = load(options, TR_MAX_HEAD_BYTES, &segment, err);
    facts->layout = segment.has_head ? segment.head.layout : least;
    facts->estimated_rows = segment.file_bytes / tr_tick_bytes(facts->layout.field_count);
    tr_segment_close(&segment);
    journal_source *source = ok ? tr_allocate(sizeof *source, err) : NULL;
    if (source) source->options = *options;
    return source;
}

static bool read_source(void *context, const tr_input_reader *reader, tr_error *err)
{
    journal_source *source = context;
    tr_segment segment = {0};
    tr_projection projection = {0};
    source->rejected = 0;
    bool ok = load(&source->options, TR_MAX_SEGMENT_BYTES, &segment, err);
    while (ok) {
        tr_live_step step;
        bool found;
        ok = tr_segment_next(&segment, &step, &found, err) ||
             tr_wrap_file(err, source->options.path);
        if (!ok || !found) break;
        source->rejected += step.ticks[TR_TICK_LATE].count + step.ticks[TR_TICK_AHEAD].count +
                            step.ticks[TR_TICK_OVERLAP].count;
        const tr_batch *rows = tr_project(&projection, reader->layout,
                                          &step.ticks[TR_TICK_ACCEPTED], &segment.head.layout, err);
        ok = rows && (rows->count == 0 || reader->on_rows(reader->context, rows, err));
    }
    tr_projection_free(&projection);
    tr_segment_close(&segment);
    return ok;
}

static bool report(const void *context, tr_notes *notes, tr_error *err)
{
    const journal_source *source = context;
    const char *path = source->options.path;
    return tr_notes_add(notes, "rejected_live", source->rejected, err,
                        "%s: ticks that the live run left out, and so does this: %" PRIu64,
                        tr_show_text(path).text, source->rejected);
}

const tr_source_kind tr_journal_source = {.name = "live journal",
                                          .in_folders = true,
                                          .claims = claims,
                                          .open = open_source,
                                          .read = read_source,
                                          .report = report,
                                          .close = free};
