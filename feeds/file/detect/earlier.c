/* What the earlier pieces of a stream have shown of its columns. A short piece may have no sale, no
 * volume or no condition, and must be read as the others were. */
#include "feeds/file/detect/guess.h"

#include <xxhash.h>

/* It holds for tables of the same columns, in any order. Saved states keep these numbers. */
static uint64_t key_of(const tr_format *format, size_t column, tr_sign sign)
{
    uint64_t seed = sign;
    for (size_t i = 0; i < format->column_count; i++)
        seed += XXH64(format->columns[i].header, strlen(format->columns[i].header), 0);
    return XXH64(format->columns[column].header, strlen(format->columns[column].header), seed);
}

bool tr_guess_has_shown(const tr_guess *guess, size_t column, tr_sign sign, bool shows_now)
{
    tr_bytes *shown = guess->reading->shown;
    if (!shown || (!shown->length && !shows_now)) return shows_now;
    uint64_t key = key_of(guess->format, column, sign);
    for (tr_cursor keys = {shown->data, shown->length, false}; keys.left >= sizeof key;)
        if (tr_cursor_u64(&keys) == key) return true;
    if (shows_now) tr_bytes_add_u64(shown, key);
    return shows_now;
}
