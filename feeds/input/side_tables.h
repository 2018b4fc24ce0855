/* The tables that options name beside the input. They are read as any other file is. */
#ifndef TR_SIDE_TABLES_H
#define TR_SIDE_TABLES_H

#include "engine/join/joins.h"
#include "feeds/input/input.h"
#include "feeds/input/options.h"

/* The reading options that hold for other inputs too. */
static inline tr_reading_settings tr_side_reading(const tr_reading_settings *given)
{
    return (tr_reading_settings){.date_order = given->date_order,
                                 .threads = given->threads,
                                 .chunk_bytes = given->chunk_bytes,
                                 .sort_bytes = given->sort_bytes};
}

/* Reads the tables that the settings name, if any. The caller owns the result. */
tr_joins *tr_joins_read(const tr_settings *settings, tr_error *err);

#endif
