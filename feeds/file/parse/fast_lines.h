/* The fast path for delimited text: cuts many ordinary lines into cells at once. */
#ifndef TR_FAST_LINES_H
#define TR_FAST_LINES_H

#include "feeds/file/detect/detect.h"

/* Cutting may write this many cells past the last line's. */
#define TR_SPARE_CELLS (2 + 64)

typedef struct {
    size_t count;
    tr_cell *cells;                       /* as many for each line as the format has columns */
    const char *starts[TR_CELL_ROWS + 1]; /* of each line, and of what follows the last */
} tr_lines;

/* Cuts up to lines->count lines from starts[0] on, in padded text that has no quote unless
 * `has_quotes`. It stops before a line that needs the general splitter. */
void tr_cut_lines(const tr_detected *detected, const char *end, bool has_quotes, tr_lines *lines);

#endif
