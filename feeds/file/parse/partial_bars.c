#include "feeds/file/parse/partial_bars.h"

#include "engine/base/memory.h"

enum { PIECE_BYTES = 128 << 10 };

static bool load_piece(tr_bar_worker *self, const tr_chunk *chunk, size_t from, tr_error *err)
{
    size_t length = tr_min_size(PIECE_BYTES, chunk->length - from);
    return tr_file_load(chunk->table->file, chunk->offset + from, length, &self->text, err);
}

static bool add_piece(tr_bar_worker *self, tr_chunk *chunk, tr_cell text, bool final, tr_error *err)
{
    const tr_parsed *piece = &self->parsed;
    if (!tr_parse(self->parser, chunk->table->detected, text, final, &self->parsed, err) ||
        piece->odd_count)
        return false;
    tr_tick_counts_add(&chunk->parsed.counts, &piece->counts);
    chunk->parsed.lines += piece->lines;
    chunk->parsed.records += piece->records;
    chunk->parsed.comments += piece->comments;
    return tr_partial_bars_add(&chunk->partial, &piece->rows, err);
}

static bool add_pieces(tr_bar_worker *self, tr_chunk *chunk, tr_error *err)
{
    if (!load_piece(self, chunk, 0, err) || !tr_chunk_find_begin(chunk, &self->text)) return false;
    tr_bytes_add(&chunk->text, self->text.data, chunk->begin);
    for (size_t from = 0, skipped = chunk->begin;; skipped = 0) {
        bool is_last = from + self->text.length == chunk->length;
        tr_cell text = {self->text.data + skipped, self->text.length - skipped};
        if (!add_piece(self, chunk, text, is_last && chunk->is_last, err)) return false;
        size_t parsed = self->parsed.length;
        if (is_last) {
            tr_bytes_add(&chunk->text, text.text + parsed, text.length - parsed);
            return tr_pad(&chunk->text, err);
        }
        from += skipped + parsed;
        if (parsed == 0 || !load_piece(self, chunk, from, err)) return false;
    }
}

bool tr_bar_worker_take(tr_bar_worker *self, tr_chunk *chunk)
{
    tr_error ignored;
    const tr_input_reader *reader = self->reader;
    tr_parsed_clear(&chunk->parsed);
    return !tr_needs_one_parser(chunk->table->detected) &&
           tr_partial_bars_start(&chunk->partial, &reader->bar_rule, reader->layout, &ignored) &&
           add_pieces(self, chunk, &ignored);
}

void tr_bar_worker_free(tr_bar_worker *self)
{
    tr_bytes_free(&self->text);
    tr_parsed_free(&self->parsed);
}
