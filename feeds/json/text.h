/* Writing JSON values. */
#ifndef TR_JSON_TEXT_H
#define TR_JSON_TEXT_H

#include "engine/base/bytes.h"

#include <string.h>

/* Adds text that is already JSON. */
static inline void tr_json_raw(tr_bytes *out, const char *json)
{
    tr_bytes_add(out, json, strlen(json));
}

/* A string, or null for NULL. It is safe on a terminal and inside an HTML script element. A byte
 * that is not UTF-8 is read as Latin-1. */
void tr_json_string(tr_bytes *out, const char *text);

/* The shortest form that reads back the same, or null unless it is finite. */
void tr_json_number(tr_bytes *out, double number);

void tr_json_integer(tr_bytes *out, int64_t number);

/* Each adds a member to an object that has one already. */
void tr_json_add_string(tr_bytes *out, const char *name, const char *text);
void tr_json_add_number(tr_bytes *out, const char *name, double number);
void tr_json_add_count(tr_bytes *out, const char *name, uint64_t count);
/* The same up to the colon, for the caller to add the value. */
void tr_json_add_key(tr_bytes *out, const char *name);

#endif
