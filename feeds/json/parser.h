/* yajl cannot report that an allocation failed, so its parsers live in memory set aside first. */
#ifndef TR_JSON_PARSER_H
#define TR_JSON_PARSER_H

#include "engine/base/bytes.h"

#include <yajl/yajl_parse.h>

/* A parser of one text of `length` bytes, or NULL when memory is short. It lasts until the arena is
 * used again, and needs no freeing. The callbacks must stop it within 100 levels of nesting. */
yajl_handle tr_json_parser(tr_bytes *arena, size_t length, const yajl_callbacks *callbacks,
                           void *context);

#endif
