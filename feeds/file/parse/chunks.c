#include "feeds/file/parse/chunks.h"

#include "engine/base/memory.h"
#include "feeds/file/parse/partial_bars.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    CHUNK_BYTES = 512 << 10,
    SLOTS_A_THREAD = 4,
    /* Fewer do not parse as fast as one builds bars, so partial bars would only add work. */
    LEAST_BAR_THREADS = 4,
    /* More would outrun the one that merges, and each holds tables of all symbols. */
    MOST_BAR_THREADS = 24,
    PARTIAL_BARS_A_THREAD = 2,
    LEAST_BAR_CHUNKS = 8,
    /* Several bars of thousands of symbols, of which only two need merging. */
    BAR_CHUNK_BYTES = 8 << 20
};

typedef struct {
    tr_chunk chunk;
    bool is_ready;
    bool failed;
    tr_error err;
} slot;

typedef struct {
    tr_chunks *chunks;
    tr_bar_worker bar_worker; /* has its parser */
    pthread_t thread;
} worker;

struct tr_chunks {
    const tr_table *tables;
    size_t table_count;
    size_t chunk_bytes;
    bool makes_bars;
    slot *slots;
    size_t slot_count;
    worker workers[TR_MAX_THREADS]; /* the first is the caller, who helps while it waits */
    size_t started;

    /* Where the next chunk starts. Only the thread that is cutting uses these. */
    size_t table;
    uint64_t offset; /* in the data */
    tr_text text;

    pthread_mutex_t lock;
    pthread_cond_t can_cut;
    pthread_cond_t has_result;
    size_t cut_count;
    size_t returned_count;
    bool is_lent;
    bool is_cutting;
    bool all_cut;
};

static bool cut_stream(tr_chunks *chunks, slot *into)
{
    tr_chunk *chunk = &into->chunk;
    const tr_detected *detected = chunk->table->detected;
    if (into->chunk.is_first && !tr_text_open(&chunks->text, chunk->table->file, &detected->coding,
                                              detected->data_offset, &into->err))
        return false;
    if (!tr_text_add(&chunks->text, &chunk->text, chunks->chunk_bytes, &chunk->is_last, &into->err))
        return false;
    chunk->file_position = tr_text_position(&chunks->text);
    if (chunk->is_last) tr_text_close(&chunks->text);
    return true;
}

static void cut_plain(const tr_chunks *chunks, slot *into)
{
    uint64_t bytes = into->chunk.table->file->bytes;
    into->chunk.offset =
        tr_min_size(into->chunk.table->detected->data_offset + chunks->offset, bytes);
    into->chunk.length = tr_min_size(chunks->chunk_bytes, bytes - into->chunk.offset);
    into->chunk.file_position = into->chunk.offset + into->chunk.length;
    into->chunk.is_last = into->chunk.file_position == bytes;
}

static bool is_plain(const tr_table *table)
{
    return tr_is_plain(table->file, &table->detected->coding);
}

static bool may_cut(const tr_chunks *chunks)
{
    return !chunks->all_cut && !chunks->is_cutting &&
           chunks->cut_count - chunks->returned_count < chunks->slot_count;
}

/* Holds the lock, except while it reads a stream. */
static slot *cut(tr_chunks *chunks)
{
    slot *into = &chunks->slots[chunks->cut_count++ % chunks->slot_count];
    into->chunk.table = &chunks->tables[chunks->table];
    into->chunk.is_first = chunks->offset == 0;
    into->is_ready = into->failed = false;
    tr_bytes_clear(&into->chunk.text);
    if (is_plain(into->chunk.table)) {
        cut_plain(chunks, into);
    } else {
        chunks->is_cutting = true;
        pthread_mutex_unlock(&chunks->lock);
        into->failed = !cut_stream(chunks, into);
        pthread_mutex_lock(&chunks->lock);
        chunks->is_cutting = false;
    }
    chunks->offset = into->chunk.is_last ? 0 : chunks->offset + chunks->chunk_bytes;
    chunks->table += into->chunk.is_last;
    chunks->all_cut |= into->failed || chunks->table == chunks->table_count;
    if (may_cut(chunks)) pthread_cond_signal(&chunks->can_cut);
    return into;
}

bool tr_file_load(const tr_file *file, uint64_t offset, size_t length, tr_bytes *text,
                  tr_error *err)
{
    tr_bytes_clear(text);
    char *room = tr_bytes_extend(text, length);
    size_t got;
    if (!room) return tr_fail_memory(err);
    return tr_file_read(file, offset, room, length, &got, err) &&
           (got == length || tr_fail(err, "the file shrank while it was being read")) &&
           tr_pad(text, err);
}

bool tr_chunk_find_begin(tr_chunk *chunk, const tr_bytes *text)
{
    const char *feed = memchr(text->data, '\n', text->length);
    chunk->begin = chunk->is_first || !feed ? 0 : (size_t)(feed - text->data) + 1;
    return chunk->is_first || feed;
}

/* A parse that fails here is repeated by the caller, who knows the line. */
static void parse(tr_chunk *chunk, tr_parser *parser)
{
    tr_error ignored;
    bool can_start = tr_chunk_find_begin(chunk, &chunk->text);
    tr_cell text = {chunk->text.data + chunk->begin, chunk->text.length - chunk->begin};
    chunk->is_parsed =
        can_start && !tr_needs_one_parser(chunk->table->detected) &&
        tr_parse(parser, chunk->table->detected, text, chunk->is_last, &chunk->parsed, &ignored);
}

static void work_on(worker *self, slot *into)
{
    tr_chunk *chunk = &into->chunk;
    bool is_unread = is_plain(chunk->table);
    chunk->is_parsed = chunk->has_partial_bars =
        self->chunks->makes_bars && tr_bar_worker_take(&self->bar_worker, chunk);
    if (chunk->has_partial_bars) return;
    if (is_unread)
        into->failed = !tr_file_load(chunk->table->file, chunk->offset, chunk->length, &chunk->text,
                                     &into->err);
    if (!into->failed) parse(chunk, self->bar_worker.parser);
}

/* Called with the lock held, when a chunk may be cut. */
static void do_one_chunk(tr_chunks *chunks, worker *self)
{
    slot *into = cut(chunks);
    pthread_mutex_unlock(&chunks->lock);
    work_on(self, into);
    pthread_mutex_lock(&chunks->lock);
    into->is_ready = true;
    pthread_cond_signal(&chunks->has_result);
}

static void *work(void *argument)
{
    worker *self = argument;
    tr_chunks *chunks = self->chunks;
    pthread_mutex_lock(&chunks->lock);
    while (!chunks->all_cut) {
        if (may_cut(chunks))
            do_one_chunk(chunks, self);
        else
            pthread_cond_wait(&chunks->can_cut, &chunks->lock);
    }
    pthread_mutex_unlock(&chunks->lock);
    return NULL;
}

bool tr_chunks_next(tr_chunks *chunks, tr_chunk **chunk, tr_error *err)
{
    pthread_mutex_lock(&chunks->lock);
    chunks->returned_count += chunks->is_lent;
    if (may_cut(chunks)) pthread_cond_signal(&chunks->can_cut);
    slot *next = &chunks->slots[chunks->returned_count % chunks->slot_count];
    for (;;) {
        bool is_cut = chunks->returned_count < chunks->cut_count;
        chunks->is_lent = is_cut && next->is_ready;
        if (chunks->is_lent || (!is_cut && chunks->all_cut)) break;
        if (may_cut(chunks))
            do_one_chunk(chunks, chunks->workers);
        else
            pthread_cond_wait(&chunks->has_result, &chunks->lock);
    }
    pthread_mutex_unlock(&chunks->lock);
    *chunk = chunks->is_lent ? &next->chunk : NULL;
    if (!*chunk || !next->failed) return true;
    const char *name = next->chunk.table->file->name;
    *err = next->err;
    return tr_wrap(err, "%s", tr_show_text(name).text);
}

static bool start_workers(tr_chunks *chunks, size_t count, const tr_reading *reading,
                          const tr_input_reader *reader, tr_error *err)
{
    for (size_t i = 0; i < count; i++) {
        tr_parser *parser = tr_parser_new(reading, reader->layout, err);
        chunks->workers[i] = (worker){chunks, .bar_worker = {parser, .reader = reader}};
        if (!parser) return false;
    }
    /* The work gets done with however many threads the system allows. */
    for (worker *next = chunks->workers + 1; next < chunks->workers + count;
         next++, chunks->started++)
        if (pthread_create(&next->thread, NULL, work, next)) break;
    return true;
}

static uint64_t bytes_of(const tr_table *tables, size_t table_count)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < table_count; i++)
        bytes += tables[i].detected->estimated_bytes;
    return bytes;
}

static size_t usual_chunk_bytes(const tr_reading *reading)
{
    return reading->asked.chunk_bytes ? reading->asked.chunk_bytes : CHUNK_BYTES;
}

bool tr_repays_partial_bars(const tr_table *tables, size_t table_count, const tr_reading *reading)
{
    for (size_t i = 0; i < table_count; i++)
        if (!is_plain(&tables[i])) return false;
    return reading->asked.threads >= LEAST_BAR_THREADS &&
           bytes_of(tables, table_count) >=
               table_count * LEAST_BAR_CHUNKS * usual_chunk_bytes(reading);
}

tr_chunks *tr_chunks_start(const tr_table *tables, size_t table_count, const tr_reading *reading,
                           const tr_input_reader *reader, tr_error *err)
{
    uint64_t bytes = bytes_of(tables, table_count);
    bool makes_bars = reader->on_partial_bars;
    size_t chunk_bytes = usual_chunk_bytes(reading);
    size_t threads = tr_min_size(reading->asked.threads, bytes / chunk_bytes + 1);
    if (makes_bars) threads = tr_min_size(threads, MOST_BAR_THREADS);
    size_t slot_count =
        threads <= 1 ? 1 : threads * (makes_bars ? PARTIAL_BARS_A_THREAD : SLOTS_A_THREAD);
    /* Each slot gets several chunks, so that the threads finish together. */
    if (makes_bars && !reading->asked.chunk_bytes)
        chunk_bytes =
            tr_max_size(chunk_bytes, tr_min_size(bytes / slot_count / 4, BAR_CHUNK_BYTES));
    tr_chunks *chunks = calloc(1, sizeof *chunks);
    if (!chunks || !(chunks->slots = calloc(slot_count, sizeof *chunks->slots))) {
        free(chunks);
        tr_fail_memory(err);
        return NULL;
    }
    chunks->tables = tables;
    chunks->table_count = table_count;
    chunks->chunk_bytes = chunk_bytes;
    chunks->makes_bars = makes_bars;
    chunks->slot_count = slot_count;
    chunks->all_cut = table_count == 0;
    pthread_mutex_init(&chunks->lock, NULL);
    pthread_cond_init(&chunks->can_cut, NULL);
    pthread_cond_init(&chunks->has_result, NULL);
    if (start_workers(chunks, threads, reading, reader, err)) return chunks;
    tr_chunks_stop(chunks);
    return NULL;
}

void tr_chunks_stop(tr_chunks *chunks)
{
    if (!chunks) return;
    pthread_mutex_lock(&chunks->lock);
    chunks->all_cut = true;
    pthread_cond_broadcast(&chunks->can_cut);
    pthread_mutex_unlock(&chunks->lock);
    for (size_t i = 1; i <= chunks->started; i++)
        pthread_join(chunks->workers[i].thread, NULL);
    for (size_t i = 0; i < TR_MAX_THREADS; i++) {
        tr_parser_free(chunks->workers[i].bar_worker.parser);
        tr_bar_worker_free(&chunks->workers[i].bar_worker);
    }
    for (size_t i = 0; i < chunks->slot_count; i++) {
        tr_bytes_free(&chunks->slots[i].chunk.text);
        tr_parsed_free(&chunks->slots[i].chunk.parsed);
        tr_partial_bars_free(&chunks->slots[i].chunk.partial);
    }
    tr_text_close(&chunks->text);
    pthread_mutex_destroy(&chunks->lock);
    pthread_cond_destroy(&chunks->can_cut);
    pthread_cond_destroy(&chunks->has_result);
    free(chunks->slots);
    free(chunks);
}
