/* Makes partial bars of a chunk of a plain file. It reads a piece at a time, so that neither the
 * text nor the ticks ever leave a core's own cache. */
#ifndef TR_PARSE_PARTIAL_BARS_H
#define TR_PARSE_PARTIAL_BARS_H

#include "feeds/file/parse/chunks.h"

/* One thread's memory. Start zeroed, with the first two members set. */
typedef struct {
    tr_parser *parser;
    const tr_input_reader *reader;
    tr_bytes text;
    tr_parsed parsed;
} tr_bar_worker;

/* Says whether it could. At anything unusual it gives up, and leaves the chunk to be loaded and
 * parsed as any other, which is what finds and reports faults. */
bool tr_bar_worker_take(tr_bar_worker *bar_worker, tr_chunk *chunk);
void tr_bar_worker_free(tr_bar_worker *bar_worker);

#endif
