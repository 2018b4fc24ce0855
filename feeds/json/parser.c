/* yajl never checks an allocation, so one that fails jumps out of it. All that yajl holds is in
 * the arena, and so nothing leaks. */
#include "feeds/json/parser.h"

#include "engine/base/memory.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

/* It precedes each allocation. */
typedef struct header {
    struct header *earlier; /* on the heap */
    size_t bytes;
} header;

/* Most texts fit in `local`, which saves several calls of malloc a row. The rest use the heap. */
typedef struct {
    header local[512];
    size_t used;
    header *heap;
    jmp_buf out_of_memory;
} arena;

static void *resize(void *context, void *old, size_t bytes)
{
    arena *memory = context;
    size_t units = 1 + tr_divide_up(bytes, sizeof(header));
    header *block = memory->local + memory->used;
    if (units <= TR_COUNT(memory->local) - memory->used) {
        memory->used += units;
    } else {
        if (!(block = malloc(units * sizeof *block))) longjmp(memory->out_of_memory, 1);
        block->earlier = memory->heap;
        memory->heap = block;
    }
    block->bytes = bytes;
    if (old) memcpy(block + 1, old, tr_min_size(bytes, ((header *)old)[-1].bytes));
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

static bool parse_in(arena *memory, tr_json_parser *parser, const char *text, size_t length)
{
    if (setjmp(memory->out_of_memory)) return false;
    yajl_alloc_funcs functions = {take, resize, release, memory};
    yajl_handle handle = yajl_alloc(parser->callbacks, &functions, parser->context);
    parser->handle = handle;
    yajl_config(handle, yajl_allow_multiple_values, 1);
    if (parser->any_bytes) yajl_config(handle, yajl_dont_validate_strings, 1);
    parser->valid = yajl_parse(handle, (const unsigned char *)text, length) == yajl_status_ok &&
                    (parser->open_ended || yajl_complete_parse(handle) == yajl_status_ok);
    return true;
}

bool tr_json_parse(tr_json_parser *parser, const char *text, size_t length, tr_error *err)
{
    arena memory;
    memory.used = 0;
    memory.heap = NULL;
    bool ok = parse_in(&memory, parser, text, length);
    for (header *block; (block = memory.heap); free(block))
        memory.heap = block->earlier;
    return ok || tr_fail_memory(err);
}

static size_t non_number_length(const char *text, size_t length)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < TR_COUNT(words); i++)
        if (*text == *words[i] && length >= strlen(words[i]) &&
            !memcmp(text, words[i], strlen(words[i])))
            return strlen(words[i]);
    return 0;
}

void tr_json_add_mended(tr_bytes *out, const char *text, size_t length)
{
    size_t copied = 0;
    bool in_string = false;
    for (size_t i = 0; i < length; i++) {
        in_string ^= text[i] == '"';
        size_t word = in_string ? 0 : non_number_length(text + i, length - i);
        i += in_string && text[i] == '\\';
        if (!word) continue;
        tr_bytes_add(out, text + copied, i - copied);
        tr_bytes_add(out, "null", 4);
        copied = i + word;
        i = copied - 1;
    }
    tr_bytes_add(out, text + copied, length - copied);
}
