/* A block of an archive: rows as scaled integers, four symbols to an int4. It stands alone, and is
 * little-endian:
 *
 *     u64 version, the layout, u64 rows, u64 times, u64 lanes
 *     i64 time_ns[times], u32 rows_at[times]
 *     u32 lane[rows]: each row's symbol, longest lanes first so that little is padding
 *     a sized name for each lane
 *     a sized section for each field
 *
 * For every four lanes, a section holds the first of these that fits:
 *
 *     u8 scale[4], i32 digits[length][4], in which INT32_MIN is undefined
 *     u8 wide[4] = 255, tr_value[length][4]
 */
#ifndef TR_ARCHIVE_BLOCK_H
#define TR_ARCHIVE_BLOCK_H

#include "engine/base/batch.h"
#include "engine/base/symbols.h"

/* Adds at least one row, in time order. */
bool tr_archive_pack(const tr_batch *rows, const tr_layout *layout, const tr_symbols *symbols,
                     tr_bytes *out, tr_error *err);

/* Replaces `rows` with the block's, in the fields of `layout`; those it lacks are undefined. Any
 * bytes are safe to give. */
bool tr_archive_unpack(const void *data, size_t bytes, const tr_layout *layout, tr_symbols *symbols,
                       tr_batch *rows, tr_error *err);

enum { TR_ARCHIVE_VERSION = 1, TR_ARCHIVE_WIDE = 255, TR_ARCHIVE_QUAD = 4 };

#endif
