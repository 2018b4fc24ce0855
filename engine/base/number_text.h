#ifndef TR_NUMBER_TEXT_H
#define TR_NUMBER_TEXT_H

#include <stddef.h>

#define TR_NUMBER_TEXT_BYTES 32

/* Writes the shortest text that reads back as this finite double, valid in CSV and JSON.
 * Returns the length. */
size_t tr_number_text(double number, char out[TR_NUMBER_TEXT_BYTES]);

#endif
