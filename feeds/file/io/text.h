/* A file as UTF-8 text with LF or CRLF line ends, however it is packed and encoded. */
#ifndef TR_TEXT_H
#define TR_TEXT_H

#include "engine/base/bytes.h"
#include "feeds/file/io/documents.h"

#define TR_MAX_LINE_BYTES (4 << 20)
#define TR_LONG_LINE "the line is longer than the limit of 4 MiB"

/* Parsers may read this many line feeds past the end of their text. */
#define TR_PADDING 64

typedef struct {
    const char *packing;    /* such as "gzip", or NULL */
    const char *encoding;   /* as iconv names it; NULL for UTF-8 */
    bool cr_lines;          /* lines end with a CR alone */
    tr_documents documents; /* JSON objects that must be turned into records */
} tr_coding;

/* Whether the file's bytes are the text, so that any part can be read by itself. */
static inline bool tr_is_plain(const tr_file *file, const tr_coding *coding)
{
    return !file->spool && !file->archive && !coding->packing && !coding->encoding &&
           !coding->cr_lines && !coding->documents;
}

/* Its stack is the file, then any of a zip member, a decompressor, a decoder, a mender of line ends
 * and an unwrapper. */
typedef struct {
    tr_coding coding;
    tr_filter *top;
    const tr_filter *stored; /* the file or the member */
} tr_text;

/* Borrows the file, finds its packing, and skips that many bytes of text. Close it after a failure
 * too. */
bool tr_text_open(tr_text *text, const tr_file *file, const tr_coding *coding, uint64_t skipped,
                  tr_error *err);
/* Leaves it zeroed. */
void tr_text_close(tr_text *text);

/* Reads up to `length` more bytes onto `out`, and pads it. */
bool tr_text_add(tr_text *text, tr_bytes *out, size_t length, bool *ended, tr_error *err);

/* How many of the file's bytes were used so far. */
uint64_t tr_text_position(const tr_text *text);

/* Puts TR_PADDING line feeds after the bytes, which keep their length. */
bool tr_pad(tr_bytes *bytes, tr_error *err);

/* Removes the first `length` bytes. */
void tr_drop_start(tr_bytes *bytes, size_t length);

#endif
