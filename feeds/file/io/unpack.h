/* Archives and compressed files. */
#ifndef TR_UNPACK_H
#define TR_UNPACK_H

#include "feeds/file/io/filter.h"

#include <string.h>

#define TR_ZIP_MAGIC "PK\3\4"

static inline bool tr_has_magic(const char *bytes, size_t length, size_t at, const char *magic)
{
    return length >= at + strlen(magic) && memcmp(bytes + at, magic, strlen(magic)) == 0;
}

/* If the bytes are compressed, unpacks them and names the method in *packing. Else that is NULL. */
bool tr_filter_push_unpacker(tr_filter **top, const char **packing, tr_error *err);
bool tr_filter_push_gzip(tr_filter **top, tr_error *err);

/* Unpacks the zip member that comes next, which must hold that many bytes. */
bool tr_filter_push_member(tr_filter **top, uint64_t bytes, tr_error *err);

/* Adds each member but the folders. Its name has the archive's bytes, whatever the locale. */
bool tr_zip_list(const tr_file *zip, tr_files *files, tr_error *err);

#endif
