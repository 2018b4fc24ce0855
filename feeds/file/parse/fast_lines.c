#include "feeds/file/parse/fast_lines.h"

#include "feeds/tick/fast_columns.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* A bit for each of 64 bytes that equals `wanted`. */
typedef uint64_t find_fn(const char *text, char wanted);

static inline uint64_t find_bytes(const char *text, char wanted)
{
    uint64_t found = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
    for (int at = 0; at < 64; at += 16) {
        __m128i equal =
            _mm_cmpeq_epi8(_mm_loadu_si128((const void *)(text + at)), _mm_set1_epi8(wanted));
        found |= (uint64_t)(unsigned)_mm_movemask_epi8(equal) << at;
    }
#else
    for (int at = 0; at < 64; at += 8) {
        uint64_t tops = tr_zero_bytes(tr_load(text + at) ^ TR_EACH_BYTE((unsigned char)wanted));
        found |= (tops * 0x0002040810204081 >> 56) << at;
    }
#endif
    return found;
}

/* Cuts a line at its delimiters into at most `room` cells, which it may overrun by 64. Returns the
 * line feed, or NULL for a line with too many cells. Counts the line's quotes. */
TR_FAST const char *split_line(const char *line, char delimiter, bool has_quotes, find_fn *find,
                               tr_cell *cells, size_t room, size_t *count, size_t *quotes)
{
    tr_cell *cell = cells;
    const char *start = line;
    for (const char *window = line; cell < cells + room; window += 64) {
        uint64_t feeds = find(window, '\n');
        uint64_t within = (feeds & -feeds) - 1;
        if (has_quotes) *quotes += (size_t)__builtin_popcountll(find(window, '"') & within);
        for (uint64_t cuts = find(window, delimiter) & within; cuts; cuts &= cuts - 1) {
            const char *cut = window + __builtin_ctzll(cuts);
            *cell++ = (tr_cell){start, (size_t)(cut - start)};
            start = cut + 1;
        }
        if (!feeds) continue;
        const char *feed = window + __builtin_ctzll(feeds);
        *cell++ = (tr_cell){start, (size_t)(feed - start) - (feed > start && feed[-1] == '\r')};
        *count = (size_t)(cell - cells);
        return feed;
    }
    return NULL;
}

/* Strips the quotes of each cell, if the line has none but those pairs. */
TR_FAST bool unquote(tr_cell *cells, size_t count, size_t quotes)
{
    for (tr_cell *cell = cells; cell < cells + count; cell++) {
        if (cell->length < 2 || *cell->text != '"' || cell->text[cell->length - 1] != '"') continue;
        *cell = (tr_cell){cell->text + 1, cell->length - 2};
        quotes -= 2;
    }
    return quotes == 0;
}

TR_FAST void cut_lines(const tr_detected *detected, const char *end, bool has_quotes, find_fn *find,
                       tr_lines *lines)
{
    const char delimiter = detected->dialect.delimiter;
    const size_t width = detected->format.column_count, most = lines->count;
    const char *at = lines->starts[0];
    tr_cell *cells = lines->cells;
    size_t row = 0;
    for (; row < most && at < end; cells += width) {
        size_t count, quotes = 0;
        const char *feed =
            split_line(at, delimiter, has_quotes, find, cells, width + 2, &count, &quotes);
        if (!feed || feed >= end || feed - at >= TR_MAX_LINE_BYTES) break;
        if (quotes && !unquote(cells, count, quotes)) break;
        if (count != width && (count < width || tr_cells_in_use(detected, cells, count) > width))
            break;
        lines->starts[++row] = at = feed + 1;
    }
    lines->count = row;
}

#ifdef TR_AVX2
static inline TR_AVX2 uint64_t find_with_avx2(const char *text, char wanted)
{
    __m256i low =
        _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)text), _mm256_set1_epi8(wanted));
    __m256i high =
        _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)(text + 32)), _mm256_set1_epi8(wanted));
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high)
                                                     << 32;
}

static TR_AVX2 void cut_with_avx2(const tr_detected *detected, const char *end, bool has_quotes,
                                  tr_lines *lines)
{
    if (has_quotes)
        cut_lines(detected, end, true, find_with_avx2, lines);
    else
        cut_lines(detected, end, false, find_with_avx2, lines);
}
#endif

void tr_cut_lines(const tr_detected *detected, const char *end, bool has_quotes, tr_lines *lines)
{
#ifdef TR_AVX2
    if (tr_has_avx2()) {
        cut_with_avx2(detected, end, has_quotes, lines);
        return;
    }
#endif
    cut_lines(detected, end, has_quotes, find_bytes, lines);
}
