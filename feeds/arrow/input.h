/* Arrow's batches as an input, read by the same rules and options as a file. */
#ifndef TR_ARROW_INPUT_H
#define TR_ARROW_INPUT_H

#include "feeds/arrow/abi.h"
#include "feeds/input/input.h"

#define TR_ALL_COLUMNS (-1)

/* Batches that can be had again, since an input that is out of order is read twice. */
typedef struct {
    tr_arrow_schema schema;
    uint64_t row_count;
    /* Gives the next batch, or with `rewinds` the first, and at the end leaves *out zeroed. Batches
     * have the one column that the last rewind named, or all. */
    bool (*next)(void *context, bool rewinds, int column, tr_arrow_array *out, tr_error *err);
    void (*close)(void *context);
    void *context;
} tr_arrow_source;

/* Owns the source, also after a failure. The setting `input` stands for the file's name, and
 * messages count rows from 0. Timestamps with no zone that all fall at midnight are dates, unless
 * `has_clock`. */
tr_input *tr_arrow_input(tr_arrow_source source, bool has_clock, const tr_settings *settings,
                         tr_symbols *symbols, tr_error *err);

/* After reading: has the input read its source again, which now gives so many other rows. It
 * refuses if their schema is another, or as tr_input_reuse does. */
bool tr_arrow_input_renew(tr_input *input, const tr_arrow_schema *schema, uint64_t row_count);

#endif
