/* Makes a digest of a chunk of a plain file. It reads a piece at a time, so that neither the text
 * nor the ticks ever leave a core's own cache. */
#ifndef TR_DIGESTING_H
#define TR_DIGESTING_H

#include "feeds/file/parse/chunks.h"

/* One thread's memory. Start zeroed, with the first two members set. */
typedef struct {
    tr_parser *parser;
    const tr_input_reader *reader;
    tr_bytes text;
    tr_parsed parsed;
} tr_digester;

/* Says whether it could. At anything unusual it gives up, and leaves the chunk to be loaded and
 * parsed as any other, which is what finds and reports faults. */
bool tr_digest_chunk(tr_digester *digester, tr_chunk *chunk);
void tr_digester_free(tr_digester *digester);

#endif
