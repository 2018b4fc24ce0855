/* What an input is made of: text files and other sources, each opened and understood. */
#ifndef TR_PARTS_H
#define TR_PARTS_H

#include "feeds/input/account.h"
#include "feeds/input/jumps.h"
#include "feeds/input/selection.h"
#include "feeds/input/source.h"
#include "feeds/input/splits.h"

/* A table, of text or typed, or else a source. */
typedef struct {
    tr_detected detected; /* of a source, only the file and whether it has ticks and dates */
    const tr_source_kind *kind;
    void *source;
    tr_source_options options;
    const tr_midnights *midnights; /* of the source, or NULL */
} tr_part;

struct tr_input {
    tr_reading reading;
    tr_typed_table *frame; /* until its part owns it */
    tr_files files;
    tr_part *parts;
    size_t part_count;
    const tr_part *model; /* the first part that has rows, or NULL */
    tr_layout layout;
    uint64_t estimated_rows;
    uint64_t bytes;
    bool size_unknown;
    bool surely_in_order;
    tr_notes skipped; /* the first few files that were left out, by name */
    uint64_t skipped_count;
    tr_selection selection;
    tr_splits *splits;
    uint64_t splits_hash;
    tr_midnights midnights; /* of all its tables, if they are daily bars written with times */
    bool shows_midnights;   /* and they stay instants */
    const char *stamp;      /* what was inferred for --stamp, or NULL */

    /* Of the last pass over the parts. */
    tr_account account;
    tr_jumps jumps;
    bool was_sorted;
    uint64_t rows_read;
    uint64_t rows_given;
    bool is_draining;
};

/* Opens every file of input->files, and joins their layouts. */
bool tr_parts_open(tr_input *input, const tr_settings *settings, tr_error *err);

/* Its last steps, once every table is settled: what their times mean together, and the fields that
 * no column has. */
void tr_parts_settle_days(tr_input *input, const tr_settings *settings);
bool tr_parts_offer_meanings(tr_input *input, tr_error *err);

/* Gives the rows of a part that is a typed table, in the table's own order. */
bool tr_typed_read(const tr_detected *detected, tr_account *account, tr_error *err);

#endif
