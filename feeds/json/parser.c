#include "feeds/json/parser.h"

#include "engine/base/memory.h"

#include <string.h>

/* Each block follows its size. */
static void *resize(void *context, void *old, size_t bytes)
{
    size_t *block = tr_bytes_extend(context, sizeof *block + tr_round_up(bytes, sizeof *block));
    *block = bytes;
    if (old) memcpy(block + 1, old, tr_min_size(bytes, ((size_t *)old)[-1]));
    return block + 1;
}

static void *take(void *context, size_t bytes)
{
    return resize(context, NULL, bytes);
}

static void release(void *context, void *block)
{
    (void)context;
    (void)block;
}

yajl_handle tr_json_parser(tr_bytes *arena, size_t length, const yajl_callbacks *callbacks,
                           void *context)
{
    tr_bytes_clear(arena);
    /* yajl has two buffers that double until they hold a token: under four times its size each. */
    if (!tr_bytes_extend(arena, 8 * length + 16384)) return NULL;
    tr_bytes_clear(arena);
    yajl_handle parser =
        yajl_alloc(callbacks, &(yajl_alloc_funcs){take, resize, release, arena}, context);
    yajl_config(parser, yajl_allow_multiple_values, 1);
    return parser;
}
