/* Joins the chunks: parses the records that straddle them, and checks each chunk's guess. */
#include "feeds/file/parse/text_reader.h"

#include "engine/base/memory.h"
#include "feeds/file/detect/guess.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_FOOTER_LINES = 50, KEPT_TEXT_BYTES = 256 };

typedef struct {
    uint64_t line;
    size_t length;
    char text[KEPT_TEXT_BYTES];
    char cause[512];
} held_line;

typedef struct {
    const tr_reading *reading;
    const tr_input_reader *reader;
    tr_table_counts *counts;
    tr_parser *parser;
    tr_parsed parsed;
    tr_bytes carried; /* the start of a record that a later chunk ends */

    const tr_table *table;
    uint64_t line;
    uint64_t records;
    held_line *held; /* prose, until it proves to be a footer or not */
    size_t held_count;
    size_t held_capacity;
} joiner;

static tr_excerpt file_name(const joiner *self)
{
    return tr_show_cell(tr_cell_of(self->table->file->name));
}

static bool reject_held(joiner *self, tr_error *err)
{
    for (size_t i = 0; i < self->held_count; i++) {
        const held_line *bad = &self->held[i];
        unsigned long long line = bad->line;
        if (!self->reading->skip_bad)
            return tr_fail(err, "%s:%llu: %s%s", file_name(self).text, line, bad->cause,
                           self->reading->of_splits ? ""
                                                    : " (--skip-bad goes on without such rows)");
        tr_count(&self->counts->bad_rows, 1, "%s:%llu: %s", file_name(self).text, line, bad->cause);
        tr_bad_row row = {self->table->file->name, line, bad->cause, bad->text, bad->length};
        if (self->reader->on_bad_row && !self->reader->on_bad_row(self->reader->context, &row, err))
            return false;
    }
    self->held_count = 0;
    return true;
}

static bool hold(joiner *self, const char *text, const tr_odd_line *odd, tr_error *err)
{
    if (!TR_GROW(self->held, self->held_capacity, self->held_count + 1, err)) return false;
    held_line *held = &self->held[self->held_count++];
    tr_error why;
    tr_parser_explain(self->parser, self->table->format, text, odd, &why);
    if (strcmp(why.message, "out of memory") == 0) return tr_fail_memory(err);
    snprintf(held->cause, sizeof held->cause, "%.511s", why.message);
    held->line = self->line + odd->line;
    held->length = tr_min_size(odd->length, KEPT_TEXT_BYTES);
    memcpy(held->text, text + odd->offset, held->length);
    while (held->length &&
           (held->text[held->length - 1] == '\n' || held->text[held->length - 1] == '\r'))
        held->length--;
    return true;
}

static bool judge_odd_lines(joiner *self, const char *text, const tr_parsed *parsed, tr_error *err)
{
    size_t records = 0;
    for (size_t i = 0; i < parsed->odd_count; i++) {
        const tr_odd_line *odd = &parsed->odd[i];
        if ((odd->records_before > records && !reject_held(self, err)) ||
            !hold(self, text, odd, err))
            return false;
        if ((!odd->is_prose || self->held_count > MOST_FOOTER_LINES) && !reject_held(self, err))
            return false;
        records = odd->records_before;
    }
    return parsed->records == records || reject_held(self, err);
}

static void count_repeated_hour(joiner *self, const tr_parsed *parsed)
{
    const tr_calendar *calendar = self->reading->calendar;
    char text[TR_TIME_TEXT_BYTES];
    tr_time_text(calendar, false, tr_calendar_to_local(calendar, parsed->first_repeated_ns), text);
    tr_count(&self->counts->repeated_hour, parsed->repeated_hour, "%s", text);
}

static bool deliver(joiner *self, const char *text, tr_parsed *parsed, tr_error *err)
{
    tr_batch *rows = &parsed->rows;
    if (!judge_odd_lines(self, text, parsed, err)) return false;
    for (size_t i = 0; self->table->format->time.form == TR_TIME_ROW && i < rows->count; i++)
        rows->time_ns[i] += (int64_t)self->records;
    self->line += parsed->lines;
    self->records += parsed->records;
    self->counts->comments += parsed->comments;
    if (parsed->no_price)
        tr_count(&self->counts->no_price, parsed->no_price, "%s", file_name(self).text);
    if (parsed->repeated_hour) count_repeated_hour(self, parsed);
    return rows->count == 0 || self->reader->on_rows(self->reader->context, rows, err);
}

/* Parses what is carried and this text after it, and carries what is left. */
static bool absorb(joiner *self, const char *text, size_t length, bool final, tr_error *err)
{
    tr_bytes *carried = &self->carried;
    if (length == 0 && (!final || carried->length == 0)) return true;
    tr_bytes_add(carried, text, length);
    if (!tr_pad(carried, err)) return false;
    if (!tr_parse(self->parser, self->table->format, (tr_cell){carried->data, carried->length},
                  final, &self->parsed, err))
        return tr_wrap(err, "%s:%llu", file_name(self).text,
                       (unsigned long long)(self->line + self->parsed.lines));
    if (!deliver(self, carried->data, &self->parsed, err)) return false;
    tr_drop_start(carried, self->parsed.length);
    return true;
}

static bool end_file(joiner *self, tr_error *err)
{
    /* With no data before it, prose is not a footer. */
    if (self->records == 0) return reject_held(self, err);
    if (self->held_count)
        tr_count(&self->counts->footers, self->held_count, "%s:%llu: '%s'", file_name(self).text,
                 (unsigned long long)self->held->line,
                 tr_show(self->held->text, self->held->length).text);
    self->held_count = 0;
    return true;
}

static bool take_parsed(joiner *self, tr_chunk *chunk, tr_error *err)
{
    size_t end = chunk->begin + chunk->parsed.length;
    tr_bytes_add(&self->carried, chunk->text.data + end, chunk->text.length - end);
    return tr_bytes_ok(&self->carried, err) &&
           deliver(self, chunk->text.data + chunk->begin, &chunk->parsed, err) &&
           (!chunk->has_partial_bars || chunk->partial.tick_count == 0 ||
            self->reader->on_partial_bars(self->reader->context, &chunk->partial, err));
}

static bool parse_again(joiner *self, tr_chunk *chunk, tr_error *err)
{
    if (chunk->has_partial_bars &&
        !tr_file_load(self->table->file, chunk->offset, chunk->length, &chunk->text, err))
        return tr_wrap(err, "%s", file_name(self).text);
    return absorb(self, chunk->text.data + chunk->begin, chunk->text.length - chunk->begin,
                  chunk->is_last, err);
}

static bool join(joiner *self, tr_chunk *chunk, tr_error *err)
{
    if (chunk->is_first || !self->table) {
        self->table = chunk->table;
        self->line = chunk->table->format->data_line;
        self->records = 0;
    }
    if (!absorb(self, chunk->text.data, chunk->begin, false, err)) return false;
    bool guessed_right = chunk->is_parsed && self->carried.length == 0;
    return (guessed_right ? take_parsed : parse_again)(self, chunk, err) &&
           (!chunk->is_last || end_file(self, err));
}

static bool join_all(joiner *self, tr_chunks *chunks, tr_error *err)
{
    uint64_t earlier_bytes = self->counts->bytes;
    for (tr_chunk *chunk; tr_chunks_next(chunks, &chunk, err);) {
        if (!chunk) return true;
        self->counts->bytes = earlier_bytes + chunk->file_position;
        if (chunk->is_last) earlier_bytes = self->counts->bytes;
        if (!join(self, chunk, err)) break;
    }
    return false;
}

bool tr_tables_read(const tr_table *tables, size_t table_count, const tr_reading *reading,
                    const tr_input_reader *reader, tr_table_counts *counts, tr_error *err)
{
    joiner self = {reading, reader, counts, .parser = tr_parser_new(reading, reader->layout, err)};
    tr_chunks *chunks =
        self.parser ? tr_chunks_start(tables, table_count, reading, reader, err) : NULL;
    bool ok = chunks && join_all(&self, chunks, err);
    tr_chunks_stop(chunks);
    tr_parser_free(self.parser);
    tr_parsed_free(&self.parsed);
    tr_bytes_free(&self.carried);
    free(self.held);
    return ok;
}
