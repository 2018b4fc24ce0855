/* Three layers, each reading from the one before: stored bytes, unpacked bytes, decoded text. */
#include "feeds/file/io/text.h"

#include "engine/base/memory.h"

#include <errno.h>
#include <iconv.h>
#include <minizip/unzip.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

enum { WINDOW_BYTES = 64 << 10, MAGIC_BYTES = 4 };

/* Bytes that a layer has been given and has not used. */
typedef struct {
    char *at;
    size_t left;
    bool ended;
    char *data;
} window;

struct tr_text {
    const tr_file *file;
    tr_coding coding;
    uint64_t position;
    unzFile zip;
    window stored;
    bool inside_frame;
    z_stream gzip;
    ZSTD_DStream *zstd;
    window unpacked;
    iconv_t decoder; /* NULL for UTF-8 */
    window decoded;
};

typedef bool read_fn(tr_text *text, char *out, size_t length, size_t *got, tr_error *err);

static bool read_member(tr_text *text, char *out, size_t length, size_t *got, tr_error *err)
{
    int step = unzReadCurrentFile(text->zip, out, (unsigned)length);
    *got = step > 0 ? (size_t)step : 0;
    if (step >= 0 && *got == length) return true;
    bool whole = step >= 0 && text->position + *got == text->file->bytes &&
                 unzCloseCurrentFile(text->zip) == UNZ_OK;
    unzClose(text->zip);
    text->zip = NULL;
    return whole || tr_fail(err, "the zip archive is cut off or damaged");
}

static bool read_stored(tr_text *text, char *out, size_t length, size_t *got, tr_error *err)
{
    *got = 0;
    bool ok = text->file->archive ? !text->zip || read_member(text, out, length, got, err)
                                  : tr_file_read(text->file, text->position, out, length, got, err);
    text->position += *got;
    return ok;
}

/* Keeps what is left, and reads more after it. */
static bool refill(tr_text *text, window *into, read_fn *read, size_t length, tr_error *err)
{
    if (!into->data && !(into->data = malloc(WINDOW_BYTES))) return tr_fail_memory(err);
    if (into->left) memmove(into->data, into->at, into->left);
    into->at = into->data;
    size_t got;
    if (!read(text, into->data + into->left, length - into->left, &got, err)) return false;
    into->left += got;
    into->ended = into->left < length;
    return true;
}

static size_t drain(window *from, char *out, size_t length)
{
    size_t count = tr_min_size(from->left, length);
    if (count == 0) return 0;
    memcpy(out, from->at, count);
    from->at += count;
    from->left -= count;
    return count;
}

static bool inflate_some(tr_text *text, ZSTD_inBuffer *in, ZSTD_outBuffer *out, tr_error *err)
{
    z_stream *gzip = &text->gzip;
    if (!text->inside_frame && in->size && *(const char *)in->src == '\0') {
        in->pos = 1; /* padding after a member */
        return true;
    }
    gzip->next_in = (Bytef *)in->src;
    gzip->avail_in = (uInt)in->size;
    gzip->next_out = (Bytef *)out->dst + out->pos;
    gzip->avail_out = (uInt)(out->size - out->pos);
    int status = inflate(gzip, Z_NO_FLUSH);
    in->pos = in->size - gzip->avail_in;
    out->pos = out->size - gzip->avail_out;
    text->inside_frame = status != Z_STREAM_END;
    if (status == Z_STREAM_END) status = inflateReset(gzip);
    if (status == Z_MEM_ERROR) return tr_fail_memory(err);
    return status == Z_OK || status == Z_BUF_ERROR ||
           tr_fail(err, "the gzip archive is damaged: %s", gzip->msg ? gzip->msg : "bad data");
}

static bool unzstd_some(tr_text *text, ZSTD_inBuffer *in, ZSTD_outBuffer *out, tr_error *err)
{
    size_t status = ZSTD_decompressStream(text->zstd, out, in);
    text->inside_frame = status != 0;
    return !ZSTD_isError(status) ||
           tr_fail(err, "cannot unpack the zstd archive: %s", ZSTD_getErrorName(status));
}

static bool read_unpacked(tr_text *text, char *out, size_t length, size_t *got, tr_error *err)
{
    window *stored = &text->stored;
    if (!text->coding.packing) {
        size_t early = drain(stored, out, length);
        bool ok = read_stored(text, out + early, length - early, got, err);
        *got += early;
        return ok;
    }
    ZSTD_outBuffer output = {out, length, 0};
    while (output.pos < length) {
        if (!stored->left && !stored->ended &&
            !refill(text, stored, read_stored, WINDOW_BYTES, err))
            return false;
        if (!stored->left && !text->inside_frame) break;
        size_t before = output.pos;
        ZSTD_inBuffer input = {stored->at, stored->left, 0};
        if (!(text->zstd ? unzstd_some : inflate_some)(text, &input, &output, err)) return false;
        if (!stored->left && output.pos == before && text->inside_frame)
            return tr_fail(err, "the %s archive is cut off (truncated)", text->coding.packing);
        stored->at += input.pos;
        stored->left -= input.pos;
    }
    *got = output.pos;
    return true;
}

/* Gives whole characters, as many as there is input for. */
static bool decode_some(tr_text *text, char *out, size_t length, size_t *got, tr_error *err)
{
    window *from = &text->unpacked;
    if (!from->ended && !refill(text, from, read_unpacked, WINDOW_BYTES, err)) return false;
    size_t room = length;
    bool failed = iconv(text->decoder, &from->at, &from->left, &out, &room) == (size_t)-1;
    *got = length - room;
    return !failed || *got ||
           tr_fail(err, "the text is cut off or is not all %s: name its encoding with --encoding",
                   text->coding.encoding);
}

static bool read_decoded(tr_text *text, char *out, size_t length, size_t *got, tr_error *err)
{
    for (*got = drain(&text->decoded, out, length); *got < length;) {
        if (!refill(text, &text->decoded, decode_some, WINDOW_BYTES, err)) return false;
        if (!text->decoded.left) break;
        *got += drain(&text->decoded, out + *got, length - *got);
    }
    return true;
}

/* Fills `out` unless the text ends first. */
static bool read_text(tr_text *text, char *out, size_t length, size_t *got, tr_error *err)
{
    if (!(text->decoder ? read_decoded : read_unpacked)(text, out, length, got, err)) return false;
    for (size_t i = 0; text->coding.cr_lines && i < *got; i++)
        if (out[i] == '\r') out[i] = '\n';
    return true;
}

static bool open_member(tr_text *text, tr_error *err)
{
    unz64_file_pos place = {text->file->member_offset, text->file->member_number};
    text->zip = unzOpen64(text->file->archive);
    return (text->zip && unzGoToFilePos64(text->zip, &place) == UNZ_OK &&
            unzOpenCurrentFile(text->zip) == UNZ_OK) ||
           tr_fail(err, "the zip archive is damaged, or packed by a method other than deflate");
}

static bool open_packing(tr_text *text, tr_error *err)
{
    if (!refill(text, &text->stored, read_stored, MAGIC_BYTES, err)) return false;
    const char *magic = text->stored.at;
    text->coding.packing = NULL;
    if (text->stored.left >= 2 && memcmp(magic, "\x1f\x8b", 2) == 0) {
        text->coding.packing = "gzip";
        return inflateInit2(&text->gzip, 16 + MAX_WBITS) == Z_OK || tr_fail_memory(err);
    }
    if (text->stored.left < MAGIC_BYTES) return true;
    bool is_skippable_frame =
        (magic[0] & 0xf0) == 0x50 && memcmp(magic + 1, "\x2a\x4d\x18", 3) == 0;
    if (memcmp(magic, "\x28\xb5\x2f\xfd", 4) != 0 && !is_skippable_frame) return true;
    text->coding.packing = "zstd";
    return (text->zstd = ZSTD_createDStream()) || tr_fail_memory(err);
}

static bool open_decoder(tr_text *text, tr_error *err)
{
    const char *encoding = text->coding.encoding;
    iconv_t decoder = iconv_open("UTF-8", encoding);
    if ((intptr_t)decoder == -1)
        return errno == EINVAL ? tr_fail_usage(err, "this system cannot read the encoding '%s'",
                                               tr_show(encoding, strlen(encoding)).text)
                               : tr_fail_memory(err);
    text->decoder = decoder;
    return true;
}

tr_text *tr_text_open(const tr_file *file, const tr_coding *coding, tr_error *err)
{
    tr_text *text = calloc(1, sizeof *text);
    if (!text) {
        tr_fail_memory(err);
        return NULL;
    }
    text->file = file;
    text->coding = *coding;
    if ((!file->archive || open_member(text, err)) && open_packing(text, err) &&
        (!coding->encoding || open_decoder(text, err)))
        return text;
    tr_text_close(text);
    return NULL;
}

void tr_text_close(tr_text *text)
{
    if (!text) return;
    if (text->zip) unzClose(text->zip);
    if (text->gzip.state) inflateEnd(&text->gzip);
    ZSTD_freeDStream(text->zstd);
    if (text->decoder) iconv_close(text->decoder);
    free(text->stored.data);
    free(text->unpacked.data);
    free(text->decoded.data);
    free(text);
}

const char *tr_text_packing(const tr_text *text)
{
    return text->coding.packing;
}

uint64_t tr_text_position(const tr_text *text)
{
    return text->position - text->stored.left;
}

bool tr_text_skip(tr_text *text, uint64_t length, tr_error *err)
{
    char unwanted[4096];
    for (size_t got = 1; length && got; length -= got)
        if (!read_text(text, unwanted, tr_min_size(length, sizeof unwanted), &got, err))
            return false;
    return true;
}

bool tr_text_add(tr_text *text, tr_bytes *out, size_t length, bool *ended, tr_error *err)
{
    char *room = tr_bytes_extend(out, length);
    size_t got;
    if (!room) return tr_fail_memory(err);
    if (!read_text(text, room, length, &got, err)) return false;
    out->length -= length - got;
    *ended = got < length;
    return tr_pad(out, err);
}

bool tr_pad(tr_bytes *bytes, tr_error *err)
{
    char *padding = tr_bytes_extend(bytes, TR_PADDING);
    if (!padding) return tr_fail_memory(err);
    memset(padding, '\n', TR_PADDING);
    bytes->length -= TR_PADDING;
    return true;
}

void tr_drop_start(tr_bytes *bytes, size_t length)
{
    bytes->length -= length;
    if (bytes->length) memmove(bytes->data, bytes->data + length, bytes->length);
}
