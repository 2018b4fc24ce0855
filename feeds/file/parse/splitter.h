/* Cutting text into records, and records into cells: delimited text, or JSON. */
#ifndef TR_SPLITTER_H
#define TR_SPLITTER_H

#include "feeds/file/io/text.h"
#include "feeds/tick/words.h"

#define TR_MAX_COLUMNS 65536
#define TR_MAX_JSON_KEYS 1024

typedef struct {
    char delimiter;   /* a space stands for any run of spaces and tabs; 0 for JSON */
    bool joins_clock; /* a space before a clock does not end a cell */
    bool json_array;  /* records are the items of one array, not lines */
    bool learns_keys; /* a new key becomes a new column; otherwise it is ignored */
    tr_bytes keys;    /* of the JSON columns, each ending with a NUL */
    size_t key_count;
    uint8_t listed_keys[TR_MAX_JSON_KEYS / 8]; /* a bit for each that recurs in a record's array */
} tr_dialect;

/* Start zeroed. */
typedef struct {
    tr_cell *cells;
    size_t count;
    size_t capacity;
    tr_bytes copies; /* cells that had to be rewritten, padded like the text */
} tr_splitter;

typedef struct {
    size_t length; /* with its line end; 0 if the text ends before the record does */
    size_t lines;
    const char *fault; /* why it has no cells, or NULL */
} tr_record;

/* Call it before each text. Cells stay valid until the next call. */
bool tr_splitter_start(tr_splitter *splitter, size_t text_length, tr_error *err);
void tr_splitter_free(tr_splitter *splitter);

/* Cuts the first record of padded text; `final` says that no text follows. Cells lose their quotes
 * and keep their spaces. The dialect changes only if it learns keys. Fails for want of memory. */
bool tr_split(tr_splitter *splitter, tr_dialect *dialect, tr_cell text, bool final,
              tr_record *record, tr_error *err);

bool tr_split_json(tr_splitter *splitter, tr_dialect *dialect, tr_cell text, bool final,
                   tr_record *record, tr_error *err);

/* Whether it has nothing but spaces, delimiters and the characters that draw rules and fences. */
bool tr_is_blank(tr_cell line);
bool tr_is_comment(tr_cell line);

#endif
