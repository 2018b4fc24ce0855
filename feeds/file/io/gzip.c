/* gzip is left to zlib. libarchive checks neither its checksum nor its length, so it would read a
 * damaged file as if it were sound. */
#include "feeds/file/io/unpack.h"

#include <zlib.h>

typedef struct {
    tr_filter filter;
    z_stream zlib;
    bool inside_member;
} gzip_filter;

static bool pull(tr_filter *filter, char *out, size_t length, size_t *got, tr_error *err)
{
    gzip_filter *self = (gzip_filter *)filter;
    z_stream *zlib = &self->zlib;
    tr_filter *in = filter->below;
    for (*got = 0; !*got;) {
        if (!in->left && !tr_filter_refill(in, TR_FILTER_BUFFER_BYTES, err)) return false;
        if (!in->left)
            return !self->inside_member || tr_fail(err, "the gzip archive is cut off (truncated)");
        if (!self->inside_member && *in->at == '\0') { /* padding after a member */
            in->at++;
            in->left--;
            continue;
        }
        zlib->next_in = (Bytef *)in->at;
        zlib->avail_in = (uInt)in->left;
        zlib->next_out = (Bytef *)out;
        zlib->avail_out = (uInt)length;
        int status = inflate(zlib, Z_NO_FLUSH);
        in->at = (char *)zlib->next_in;
        in->left = zlib->avail_in;
        *got = (size_t)((char *)zlib->next_out - out);
        self->inside_member = status != Z_STREAM_END;
        if (status == Z_STREAM_END) status = inflateReset(zlib);
        if (status == Z_MEM_ERROR) return tr_fail_memory(err);
        if (status != Z_OK)
            return tr_fail(err, "the gzip archive is damaged: %s",
                           zlib->msg ? zlib->msg : "bad data");
    }
    return true;
}

static void release(tr_filter *filter)
{
    inflateEnd(&((gzip_filter *)filter)->zlib);
}

bool tr_filter_push_gzip(tr_filter **top, tr_error *err)
{
    gzip_filter *self = tr_filter_push(top, sizeof *self, pull, release, err);
    return self && (inflateInit2(&self->zlib, 16 + MAX_WBITS) == Z_OK || tr_fail_memory(err));
}
