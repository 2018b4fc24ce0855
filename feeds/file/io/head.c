#include "feeds/file/io/head.h"

#include "engine/base/memory.h"
#include "feeds/file/io/unpack.h"
#include "feeds/tick/words.h"

#include <math.h>
#include <strings.h>

enum { ENOUGH_LINES = 128, MOST_BYTES = 3 * TR_MAX_LINE_BYTES };

/* A pipe that outlasts its head is taken to be long. */
#define PIPE_GUESS_BYTES (64 << 20)

#define NEEDS_PYARROW                                                                 \
    ": give its path to the command that comes with the Python package (pip install " \
    "./tools/python)"

static const char *why_foreign(const tr_bytes *text)
{
    static const struct {
        size_t at;
        const char *magic;
        const char *why;
    } kinds[] = {
        {0, "PAR1", "it is a Parquet file" NEEDS_PYARROW},
        {0, "ARROW1", "it is a Feather file" NEEDS_PYARROW},
        {0, "SQLite format 3", "it is a SQLite database"},
        {0, "\xd0\xcf\x11\xe0", "it is a workbook: save its table as CSV"},
        {0, TR_ZIP_MAGIC, "a zip archive must be a file of its own, not piped or nested"},
        {0, "7z\xbc\xaf", "it is a 7z archive: unpack it first"},
        {0, "Rar!", "it is a RAR archive: unpack it first"},
        {257, "ustar", "it is a tar archive: unpack it first"},
        {0, "version https://git-lfs", "it is a Git LFS pointer, not the data"},
        {0, "<!DOCTYPE", "it is a web page, not the data"},
        {0, "<!doctype", "it is a web page, not the data"},
    };
    for (size_t i = 0; i < TR_COUNT(kinds); i++)
        if (tr_has_magic(text->data, text->length, kinds[i].at, kinds[i].magic))
            return kinds[i].why;
    return NULL;
}

static const char *wide_encoding(const tr_bytes *text)
{
    if (text->length < 4) return NULL;
    if (memcmp(text->data, "\xff\xfe\0\0", 4) == 0) return "UTF-32LE";
    if (memcmp(text->data, "\xff\xfe", 2) == 0) return "UTF-16LE";
    if (memcmp(text->data, "\xfe\xff", 2) == 0) return "UTF-16BE";
    size_t pairs = tr_min_size(text->length / 2, 256);
    size_t zeros[2] = {0};
    for (size_t i = 0; i < 2 * pairs; i++)
        zeros[i % 2] += text->data[i] == '\0';
    if (zeros[1] > pairs / 2 && zeros[0] <= pairs / 64) return "UTF-16LE";
    return zeros[0] > pairs / 2 && zeros[1] <= pairs / 64 ? "UTF-16BE" : NULL;
}

static bool is_binary(const tr_bytes *text)
{
    size_t length = tr_min_size(text->length, 1024);
    size_t controls = 0;
    for (size_t i = 0; i < length; i++)
        controls += (unsigned char)text->data[i] < '\t';
    return controls > 2 && controls > length / 64;
}

/* Western text has its accents apart. Chinese comes in pairs of high bytes, and Russian in runs of
 * the upper 64. A word for "date" or "close" settles the rest. */
static const char *legacy_encoding(const char *text, size_t length)
{
    static const char *const markers[][2] = {
        {"\xa4\xe9\xb4\xc1", "BIG5"},    {"\xc8\xd5\xc6\xda", "GB18030"},
        {"\xca\xb1\xbc\xe4", "GB18030"}, {"\xc4\xe0\xf2\xe0", "CP1251"},
        {"\x93\xfa\x95\x74", "CP932"},   {"\x8f\x49\x92\x6c", "CP932"},
        {"\xc1\xbe\xb0\xa1", "CP949"}};
    for (size_t i = 0; i < TR_COUNT(markers); i++)
        if (memmem(text, length, markers[i][0], 4)) return markers[i][1];
    size_t run = 0, short_runs = 0, long_runs = 0, odd_runs = 0, not_russian = 0;
    for (size_t i = 0; i <= length; i++) {
        unsigned char byte = i < length ? (unsigned char)text[i] : 0;
        if (byte >= 0x80) {
            run++;
            not_russian += byte < 0xc0 && byte != 0xa0 && byte != 0xa8 && byte != 0xb8;
            continue;
        }
        short_runs += run == 1;
        long_runs += run >= 3;
        odd_runs += run % 2;
        run = 0;
    }
    if (long_runs <= short_runs) return "CP1252";
    return odd_runs == 0 || not_russian > long_runs / 2 ? "GB18030" : "CP1251";
}

static bool has_enough_lines(const tr_bytes *text)
{
    size_t lines = 0;
    const char *end = text->data + text->length;
    for (const char *at = text->data; lines < ENOUGH_LINES; at++) {
        if (!(at = memchr(at, '\n', (size_t)(end - at)))) return false;
        lines += at[1] != '#' && at[1] != '\n' && at[1] != '\r';
    }
    return true;
}

static bool has_cr_lines(const tr_bytes *text)
{
    const char *cr = memchr(text->data, '\r', text->length);
    const char *lf = memchr(text->data, '\n', text->length);
    return cr && (!lf || (lf + 1 == text->data + text->length && cr + 2 < lf));
}

/* `used` is how many of the file's bytes gave the head. */
static uint64_t estimate_bytes(const tr_head *head, const tr_file *file, uint64_t used)
{
    if (head->whole) return head->text.length;
    if (file->spool) return PIPE_GUESS_BYTES;
    double growth = fmax((double)head->text.length / (double)(used + 1), 4);
    return head->coding.packing ? (uint64_t)((double)file->bytes * growth) : file->bytes;
}

static bool read_start(tr_head *head, const tr_file *file, tr_error *err)
{
    tr_text text;
    tr_bytes_clear(&head->text);
    bool ok = tr_text_open(&text, file, &head->coding, 0, err) &&
              tr_text_add(&text, &head->text, TR_HEAD_BYTES, &head->whole, err);
    while (ok && !head->whole && head->text.length < MOST_BYTES && !has_enough_lines(&head->text) &&
           !has_cr_lines(&head->text))
        ok = tr_text_add(&text, &head->text, head->text.length, &head->whole, err);
    head->coding = text.coding;
    if (ok) head->estimated_bytes = estimate_bytes(head, file, tr_text_position(&text));
    tr_text_close(&text);
    return ok;
}

static const char *choose_encoding(const tr_head *head, const char *asked)
{
    const tr_bytes *text = &head->text;
    if (asked)
        return strcasecmp(asked, "utf-8") != 0 && strcasecmp(asked, "utf8") != 0 ? asked : NULL;
    if (wide_encoding(text)) return wide_encoding(text);
    size_t length = text->length;
    while (!head->whole && length && (text->data[length - 1] & 0x80))
        length--; /* the last character may be cut */
    bool has_mark = tr_has_magic(text->data, length, 0, "\xef\xbb\xbf");
    return has_mark || tr_is_utf8(text->data, length) ? NULL : legacy_encoding(text->data, length);
}

bool tr_head_read(tr_head *head, const tr_file *file, const char *encoding, tr_error *err)
{
    if (!read_start(head, file, err)) return false;
    head->foreign = why_foreign(&head->text);
    if (!head->foreign && !encoding && !wide_encoding(&head->text) && is_binary(&head->text))
        head->foreign = "it is not text";
    if (head->foreign) return true;
    head->coding.encoding = choose_encoding(head, encoding);
    if (head->coding.encoding && !read_start(head, file, err)) return false;
    head->coding.cr_lines = has_cr_lines(&head->text);
    if (head->coding.cr_lines && !read_start(head, file, err)) return false;
    head->coding.documents = tr_find_documents(&head->text, head->whole, &head->foreign);
    return head->foreign || !head->coding.documents || read_start(head, file, err);
}
