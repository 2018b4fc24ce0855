/* Merges new rows into an archive, where they replace those of the same time and symbol. */
#ifndef TR_ARCHIVE_WRITER_H
#define TR_ARCHIVE_WRITER_H

#include "engine/store/archive/reader.h"

/* Fill in the first three and zero the rest. Use it inside a transaction. */
typedef struct {
    tr_run *run;
    const tr_layout *layout; /* of the new rows; it must have all the stored fields */
    tr_symbols *symbols;

    uint64_t rows_given;
    uint64_t rows_replaced;

    tr_batch old;     /* a stored block, taken out of the file */
    size_t old_next;  /* its first row not yet merged */
    int64_t until_ns; /* where the next stored block begins */
    bool placed;
    tr_batch merged;       /* not yet written */
    uint64_t times_merged; /* those with both old and new rows */
    uint64_t *seen;        /* by symbol: the last of them in which it had a new row */
    size_t seen_capacity;
    tr_bytes block;
} tr_archive_writer;

/* Takes whole times in order, and the bars of a time in the order of their symbols' bytes. */
bool tr_archive_put(tr_archive_writer *writer, const tr_batch *rows, tr_error *err);
bool tr_archive_finish(tr_archive_writer *writer, tr_error *err);
void tr_archive_writer_free(tr_archive_writer *writer);

#endif
