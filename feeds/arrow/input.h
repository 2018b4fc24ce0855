/* An Arrow stream as an input, read by the same rules and options as a file. */
#ifndef TR_ARROW_INPUT_H
#define TR_ARROW_INPUT_H

#include "feeds/arrow/abi.h"
#include "feeds/input/input.h"

/* Reads the stream to its end and keeps its batches; the caller still releases the stream. The
 * setting `input` stands for the file's name, and messages count rows from 0. Timestamps with no
 * zone that all fall at midnight are dates, unless `has_clock`. */
tr_input *tr_arrow_input(tr_arrow_stream *stream, bool has_clock, const tr_settings *settings,
                         tr_symbols *symbols, tr_error *err);

#endif
