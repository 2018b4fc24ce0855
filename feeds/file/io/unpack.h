/* Archives and compressed files. */
#ifndef TR_UNPACK_H
#define TR_UNPACK_H

#include "feeds/file/io/stream.h"

#include <string.h>

#define TR_ZIP_MAGIC "PK\3\4"

static inline bool tr_has_magic(const char *bytes, size_t length, size_t at, const char *magic)
{
    return length >= at + strlen(magic) && memcmp(bytes + at, magic, strlen(magic)) == 0;
}

/* If the stream is compressed, unpacks it and names the method in *packing. Else that is NULL. */
bool tr_stream_push_unpacker(tr_stream **top, const char **packing, tr_error *err);
bool tr_stream_push_gzip(tr_stream **top, tr_error *err);

/* Unpacks the zip member that the stream is at, which must hold that many bytes. */
bool tr_stream_push_member(tr_stream **top, uint64_t bytes, tr_error *err);

typedef struct {
    const char *name; /* the bytes that the archive holds, whatever the locale */
    uint64_t offset;  /* of its header */
    uint64_t bytes;   /* when unpacked */
} tr_zip_member;

/* The member is borrowed. Returning false ends the listing. */
typedef bool tr_zip_visitor(void *context, const tr_zip_member *member, tr_error *err);

bool tr_zip_list(const tr_file *zip, tr_zip_visitor *visit, void *context, tr_error *err);

#endif
