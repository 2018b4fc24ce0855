/* The table inside a JSON document, such as an API's answer, as one record on each line. */
#ifndef TR_JSON_RECORDS_H
#define TR_JSON_RECORDS_H

#include "engine/base/bytes.h"

/* What the name of a key suggests. */
typedef struct {
    bool (*is_time)(const char *key);
    bool (*is_price)(const char *key);
    bool (*is_field)(const char *key); /* any price, or a volume */
    bool (*is_symbol)(const char *key);
    bool (*could_be_ticker)(const char *key);
    bool (*holds_time)(const char *text);
} tr_key_sense;

/* Adds the records of one object, whose text ends with a NUL and is nested to a bounded depth.
 * Adds nothing if it is not valid, is a record itself, or holds no table. Returns why a table in it
 * cannot be read, or NULL. */
const char *tr_json_add_records(tr_bytes *out, const char *text, const tr_key_sense *sense);

#endif
