#ifndef TR_NUMBER_TEXT_H
#define TR_NUMBER_TEXT_H

#include <stddef.h>
#include <stdint.h>

#define TR_NUMBER_TEXT_BYTES 32

/* Writes the shortest text that reads back as this finite double, valid in CSV and JSON.
 * Returns the length. */
size_t tr_number_text(double number, char out[TR_NUMBER_TEXT_BYTES]);

/* Writes at most 20 bytes and no NUL. printf would take a sixth of a run on raw ticks. */
size_t tr_integer_text(int64_t number, char *out);

#endif
