/* Parsing JSON with yajl, which by itself would crash when memory is short. */
#ifndef TR_JSON_PARSER_H
#define TR_JSON_PARSER_H

#include "engine/base/bytes.h"

#include <yajl/yajl_parse.h>

typedef struct {
    const yajl_callbacks *callbacks;
    void *context;
    bool any_bytes;     /* strings need not be UTF-8 */
    bool open_ended;    /* the caller checks that the last value is whole */
    yajl_handle handle; /* for the callbacks to use */
    bool valid;         /* the text was JSON values, and no callback stopped the parser */
} tr_json_parser;

/* Fails only when memory is short. */
bool tr_json_parse(tr_json_parser *parser, const char *text, size_t length, tr_error *err);

/* Python writes NaN and Infinity bare, which JSON forbids. Adds the text with null for those. */
void tr_json_add_mended(tr_bytes *out, const char *text, size_t length);

#endif
