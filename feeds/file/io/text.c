#include "feeds/file/io/text.h"

#include "engine/base/memory.h"
#include "feeds/file/io/unpack.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

typedef struct {
    tr_filter filter;
    const char *encoding;
    iconv_t iconv;
} decoder;

static bool decode(tr_filter *filter, char *out, size_t length, size_t *got, tr_error *err)
{
    decoder *self = (decoder *)filter;
    tr_filter *in = filter->below;
    for (size_t room = length;;) {
        size_t left = in->left;
        bool is_invalid = left &&
                          iconv(self->iconv, &in->at, &in->left, &out, &room) == (size_t)-1 &&
                          errno == EILSEQ;
        if ((*got = length - room)) return true;
        /* What is left is a part of a character. */
        left = in->left;
        if (!is_invalid && !tr_filter_refill(in, TR_FILTER_BUFFER_BYTES, err)) return false;
        if (in->left > left) continue;
        return !left ||
               tr_fail(err,
                       "the text is cut off or is not all %s: name its encoding with --encoding",
                       self->encoding);
    }
}

static void close_decoder(tr_filter *filter)
{
    decoder *self = (decoder *)filter;
    if ((intptr_t)self->iconv != -1) iconv_close(self->iconv);
}

static bool push_decoder(tr_filter **top, const char *encoding, tr_error *err)
{
    decoder *self = tr_filter_push(top, sizeof *self, decode, close_decoder, err);
    if (!self) return false;
    self->encoding = encoding;
    self->iconv = iconv_open("UTF-8", encoding);
    if ((intptr_t)self->iconv != -1) return true;
    return errno == EINVAL ? tr_fail_usage(err, "this system cannot read the encoding '%s'",
                                           tr_show_text(encoding).text)
                           : tr_fail_memory(err);
}

static bool mend_line_ends(tr_filter *filter, char *out, size_t length, size_t *got, tr_error *err)
{
    if (!tr_filter_read(filter->below, out, length, got, err)) return false;
    for (size_t i = 0; i < *got; i++)
        if (out[i] == '\r') out[i] = '\n';
    return true;
}

bool tr_text_open(tr_text *text, const tr_file *file, const tr_coding *coding, uint64_t skipped,
                  tr_error *err)
{
    *text = (tr_text){.coding = *coding};
    bool ok = tr_filter_push_file(&text->top, file, file->member_offset, err) &&
              (!file->archive || tr_filter_push_member(&text->top, file->bytes, err));
    text->stored = text->top;
    ok = ok && tr_filter_push_unpacker(&text->top, &text->coding.packing, err) &&
         (!coding->encoding || push_decoder(&text->top, coding->encoding, err)) &&
         (!coding->cr_lines ||
          tr_filter_push(&text->top, sizeof *text->top, mend_line_ends, NULL, err)) &&
         (!coding->documents || tr_filter_push_documents(&text->top, coding->documents, err));
    char unwanted[4096];
    for (size_t got = 1; ok && skipped && got; skipped -= got)
        ok = tr_filter_read(text->top, unwanted, tr_min_size(skipped, sizeof unwanted), &got, err);
    return ok;
}

void tr_text_close(tr_text *text)
{
    tr_filter_free(text->top);
    *text = (tr_text){0};
}

uint64_t tr_text_position(const tr_text *text)
{
    return text->stored->pulled - text->stored->left;
}

bool tr_text_add(tr_text *text, tr_bytes *out, size_t length, bool *ended, tr_error *err)
{
    char *room = tr_bytes_extend(out, length);
    size_t got;
    if (!room) return tr_fail_memory(err);
    if (!tr_filter_read(text->top, room, length, &got, err)) return false;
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
