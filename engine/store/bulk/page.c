#include "engine/store/bulk/page.h"

#include <endian.h>
#include <math.h>
#include <string.h>

enum { INTERIOR_HEADER_BYTES = 12, LEAF_HEADER_BYTES = 8 };

/* A page's first byte. A table with no ids is stored as an index is. */
static const unsigned char interior_kinds[] = {[TR_BY_ID] = 5, [TR_BY_COLUMNS] = 2},
                           leaf_kinds[] = {[TR_BY_ID] = 13, [TR_BY_COLUMNS] = 10};

/* The serial types of a record's header. Those from 1 to 6 are integers of growing width. */
enum { NULL_TYPE = 0, FLOAT_TYPE = 7, ZERO_TYPE = 8, FIRST_TEXT_TYPE = 13 };

_Static_assert(TR_PAGE_BYTES <= 1 << 14, "a record's length is at most two bytes");
_Static_assert(FIRST_TEXT_TYPE + 2 * TR_MAX_PAGE_TEXT_BYTES < 128 &&
                   (int)TR_TIME_TEXT_BYTES <= TR_MAX_PAGE_TEXT_BYTES,
               "every serial type is one byte");

/* Writes the number's low bytes, high ones first, and may write up to eight. */
static inline unsigned char *put_bytes(unsigned char *at, uint64_t number, size_t bytes)
{
    uint64_t ordered = htobe64(number << (64 - 8 * bytes));
    memcpy(at, &ordered, sizeof ordered);
    return at + bytes;
}

static inline void put_two(unsigned char *at, size_t number)
{
    at[0] = (unsigned char)(number >> 8);
    at[1] = (unsigned char)number;
}

/* For a number below 2^63. */
static inline unsigned char *put_varint(unsigned char *at, uint64_t number)
{
    bool is_long = number >> 56;
    uint64_t high = is_long ? number >> 8 : number;
    int groups = is_long ? 8 : (70 - __builtin_clzll(high | 1)) / 7;
    while (--groups > 0)
        *at++ = (unsigned char)(high >> 7 * groups | 0x80);
    *at++ = (unsigned char)((high & 0x7f) | (is_long ? 0x80 : 0));
    if (is_long) *at++ = (unsigned char)number;
    return at;
}

static inline unsigned char *put_integer(unsigned char *at, int64_t number, unsigned char *type)
{
    static const unsigned char widths[] = {1, 2, 3, 4, 6, 6, 8, 8},
                               types[] = {1, 2, 3, 4, 5, 5, 6, 6};
    if ((uint64_t)number <= 1) {
        *type = (unsigned char)(ZERO_TYPE + number);
        return at;
    }
    int needed = (63 - __builtin_clrsbll(number)) / 8;
    *type = types[needed];
    return put_bytes(at, (uint64_t)number, widths[needed]);
}

/* As SQLite does, a whole number in a REAL column is stored as an integer, which is shorter. */
static inline unsigned char *put_real(unsigned char *at, double number, unsigned char *type)
{
    if (fabs(number) < 0x1p47 && (double)(int64_t)number == number)
        return put_integer(at, (int64_t)number, type);
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    put_bytes(at, bits, sizeof bits);
    *type = isnan(number) ? NULL_TYPE : FLOAT_TYPE;
    return isnan(number) ? at : at + sizeof bits;
}

/* Gives its length. */
static inline size_t put_text(char *at, const tr_bulk_rows *rows, tr_bulk_column column,
                              uint32_t row)
{
    if (column.type == TR_BULK_TIME)
        return tr_time_text(rows->calendar, rows->dates_only, tr_bulk_integer(column, row), at);
    return (size_t)(stpcpy(at, tr_bulk_text(column, row)) - at);
}

/* A record is the length of its header, a serial type for each column, and the values. That of an
 * id is NULL. Gives the record's end. */
static inline unsigned char *put_record(unsigned char *at, const tr_bulk_rows *rows, uint32_t row)
{
    size_t count = rows->column_count;
    size_t header_bytes = 1 + (rows->keys != NULL) + count;
    unsigned char *types = put_varint(at, header_bytes + (header_bytes >= 128));
    if (rows->keys) *types++ = NULL_TYPE;
    at = types + count;
    for (size_t i = 0; i < count; i++) {
        tr_bulk_column column = rows->columns[i];
        if (column.type == TR_BULK_REAL) {
            at = put_real(at, ((const double *)column.values)[row], &types[i]);
        } else if (tr_bulk_lacks(column, row)) {
            types[i] = NULL_TYPE;
        } else if (column.type < TR_BULK_TIME) {
            at = put_integer(at, tr_bulk_integer(column, row), &types[i]);
        } else {
            size_t length = put_text((char *)at, rows, column, row);
            types[i] = (unsigned char)(FIRST_TEXT_TYPE + 2 * length);
            at += length;
        }
    }
    return at;
}

/* The varint of an id, which mostly differs from the last in its two low groups alone. */
typedef struct {
    uint64_t high_bits;
    size_t length;
    unsigned char bytes[16];
} id_text;

static inline unsigned char *put_id(unsigned char *at, uint64_t id, id_text *last)
{
    if (id >> 14 != last->high_bits) {
        last->length = (size_t)(put_varint(last->bytes, id) - last->bytes);
        last->high_bits = last->length > 2 && last->length < 9 ? id >> 14 : UINT64_MAX;
        return mempcpy(at, last->bytes, last->length);
    }
    memcpy(at, last->bytes, 8);
    at += last->length;
    at[-2] = (unsigned char)(id >> 7 | 0x80);
    at[-1] = id & 0x7f;
    return at;
}

/* A cell is its record's length, any id and the record. The length takes one byte or two, and is
 * known last, so it is given as many as the row before needed. */
static inline unsigned char *put_cell(unsigned char *cell, const tr_bulk_rows *rows, size_t place,
                                      id_text *id, size_t *length_bytes)
{
    unsigned char *record = cell + *length_bytes;
    if (rows->keys) record = put_id(record, (uint64_t)rows->keys[place].id, id);
    uint32_t row = rows->keys ? rows->keys[place].row : (uint32_t)place;
    size_t length = (size_t)(put_record(record, rows, row) - record);
    size_t needed = length < 128 ? 1 : 2, rest = id->length + length;
    if (needed != *length_bytes) memmove(cell + needed, cell + *length_bytes, rest);
    *length_bytes = needed;
    return put_varint(cell, length) + rest;
}

/* Cells are written one after another and moved into the leaf together, as reading back bytes that
 * were just written stalls a core. */
size_t tr_leaf_fill(tr_page *leaf, const tr_bulk_rows *rows, size_t begin, size_t end)
{
    unsigned char cells[2 * TR_PAGE_BYTES];
    uint16_t starts[TR_PAGE_BYTES / 4];
    const tr_bulk_rows own = *rows; /* which stores through bytes cannot alias */
    size_t offset_at = LEAF_HEADER_BYTES + 2 * leaf->cell_count;
    size_t room = leaf->cells_start - offset_at, used = 0, count = 0, length_bytes = 1;
    id_text id = {.high_bits = UINT64_MAX};
    for (; begin + count < end; count++) {
        unsigned char *after = put_cell(cells + used, &own, begin + count, &id, &length_bytes);
        if ((size_t)(after - cells) + 2 * (count + 1) > room) break;
        starts[count] = (uint16_t)used;
        used = (size_t)(after - cells);
    }
    if (!count) return begin;
    /* The last goes lowest, where it can leave without making a hole. */
    size_t last_bytes = used - starts[count - 1];
    leaf->cells_start -= used;
    leaf->cell_count += count;
    memcpy(leaf->bytes + leaf->cells_start, cells + used - last_bytes, last_bytes);
    memcpy(leaf->bytes + leaf->cells_start + last_bytes, cells, used - last_bytes);
    for (size_t i = 0; i < count; i++)
        put_two(leaf->bytes + offset_at + 2 * i,
                leaf->cells_start + (i + 1 < count ? last_bytes + starts[i] : 0));
    return begin + count;
}

void tr_leaf_part(tr_page *leaf, tr_bulk_key key, int64_t last_id, tr_bytes *keys)
{
    if (key == TR_BY_ID) {
        unsigned char id[9];
        tr_bytes_add(keys, id, (size_t)(put_varint(id, (uint64_t)last_id) - id));
        return;
    }
    const unsigned char *cell = leaf->bytes + leaf->cells_start;
    size_t bytes = *cell < 128 ? 1 + (size_t)*cell : 2 + (size_t)((*cell & 0x7f) << 7 | cell[1]);
    tr_bytes_add(keys, cell, bytes);
    leaf->cells_start += bytes;
    leaf->cell_count--;
}

static void seal(const tr_page *page, unsigned char kind, size_t header_bytes)
{
    size_t used = header_bytes + 2 * page->cell_count;
    memset(page->bytes + used, 0, page->cells_start - used);
    memset(page->bytes, 0, header_bytes);
    page->bytes[0] = kind;
    put_two(page->bytes + 3, page->cell_count);
    put_two(page->bytes + 5, page->cells_start);
}

void tr_leaf_seal(const tr_page *leaf, tr_bulk_key key)
{
    seal(leaf, leaf_kinds[key], LEAF_HEADER_BYTES);
}

/* A cell is a child and its key. The last child is in the header instead. */
void tr_interior_write(unsigned char *bytes, tr_bulk_key key, const tr_child *children,
                       size_t count, const char *keys)
{
    tr_page page = tr_page_in(bytes);
    for (const tr_child *child = children; child + 1 < children + count; child++) {
        uint32_t number = htobe32(child->page);
        page.cells_start -= sizeof number + child->key_bytes;
        memcpy(mempcpy(bytes + page.cells_start, &number, sizeof number), keys + child->key_at,
               child->key_bytes);
        put_two(bytes + INTERIOR_HEADER_BYTES + 2 * page.cell_count++, page.cells_start);
    }
    seal(&page, interior_kinds[key], INTERIOR_HEADER_BYTES);
    uint32_t last = htobe32(children[count - 1].page);
    memcpy(bytes + LEAF_HEADER_BYTES, &last, sizeof last);
}
