/* Text to a batch of ticks. Use a parser from one thread at a time. */
#ifndef TR_PARSER_H
#define TR_PARSER_H

#include "feeds/file/detect/detect.h"

/* A line that is neither data nor blank nor a comment. */
typedef struct {
    uint32_t offset;
    uint32_t length;
    uint32_t line;           /* from 0 */
    uint32_t records_before; /* in the same text */
    uint32_t cause;          /* where its text starts in `causes` */
    bool is_prose;           /* it is a footer if no data follows */
} tr_odd_line;

/* Start zeroed. */
typedef struct {
    tr_batch rows;
    size_t length;   /* of the whole records at the start of the text */
    size_t lines;    /* that they cover */
    size_t records;  /* of data, the malformed included; a grid's times count these from 0 */
    size_t comments; /* and repeats of the header */
    tr_tick_counts counts;
    tr_odd_line *odd;
    size_t odd_count;
    size_t odd_capacity;
    tr_bytes causes; /* each ends with a NUL */
} tr_parsed;

/* Keeps its memory. */
void tr_parsed_clear(tr_parsed *parsed);
void tr_parsed_free(tr_parsed *parsed);

/* Start zeroed, with the first two set. */
typedef struct {
    const tr_reading *reading;
    const tr_layout *wanted; /* the fields that rows get */
    tr_tick_reader *ticks;
    tr_splitter splitter;
    const tr_detected *detected; /* of the file in hand */
    tr_dialect dialect;          /* borrows its keys */
} tr_parser;

void tr_parser_free(tr_parser *parser);

/* Whether one parser must see all of a file's text, in order. */
bool tr_needs_one_parser(const tr_detected *detected);

/* Replaces `out` with what padded text holds; `final` says that no text follows. It fails at a line
 * beyond the limit, which is then line out->lines, and for want of memory. */
bool tr_parse(tr_parser *parser, const tr_detected *detected, tr_cell text, bool final,
              tr_parsed *out, tr_error *err);

#endif
