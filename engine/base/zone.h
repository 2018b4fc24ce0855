/* A time zone as a table of its offsets from UTC, over the whole range of int64 nanoseconds. */
#ifndef TR_ZONE_H
#define TR_ZONE_H

#include "engine/base/error.h"

/* An offset is always smaller than this. */
#define TR_MAX_OFFSET_SECONDS (26 * 3600)

/* Lasts until the next span's start. */
typedef struct {
    int64_t start_ns;
    int64_t offset_ns;
} tr_zone_span;

/* Start zeroed. Once loaded, the first span starts at INT64_MIN. */
typedef struct {
    tr_zone_span *spans;
    size_t count;
    size_t capacity;
} tr_zone;

/* `name` is an IANA name, found under TZDIR or the system's folder, or an offset such as +05:30.
 * The caller frees `spans`, also after a failure. */
bool tr_zone_load(tr_zone *zone, const char *name, tr_error *err);

/* Reads the bytes of a TZif file (RFC 8536). */
bool tr_zone_parse(tr_zone *zone, const char *data, size_t length, tr_error *err);

#endif
