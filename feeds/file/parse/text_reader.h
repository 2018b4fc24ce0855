/* Text files as rows in the files' own order, with every other line accounted for. */
#ifndef TR_TEXT_READER_H
#define TR_TEXT_READER_H

#include "feeds/file/parse/chunks.h"
#include "feeds/input/counted.h"
#include "feeds/input/input.h"

/* Start zeroed. */
typedef struct {
    uint64_t bytes; /* of the files, so far */
    uint64_t comments;
    tr_counted no_price;
    tr_counted bad_rows;
    tr_counted footers;
    tr_counted repeated_hour; /* rows at a local time that occurs twice */
} tr_table_counts;

/* Uses neither the reader's device nor its on_restart. */
bool tr_tables_read(const tr_table *tables, size_t table_count, const tr_reading *reading,
                    const tr_input_reader *reader, tr_table_counts *counts, tr_error *err);

#endif
