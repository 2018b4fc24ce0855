/* One cell as a number, a time or text, and a table as CSV. */
#include "engine/base/bytes.h"
#include "engine/base/calendar.h"
#include "engine/base/number_text.h"
#include "feeds/arrow/table.h"

#include <stdio.h>
#include <stdlib.h>

enum { INLINE_VIEW_BYTES = 12, WRITE_BYTES = 1 << 20 };

static const char *place_of(const tr_arrow_column *column, tr_arrow_cell cell)
{
    return (const char *)cell.array->buffers[1] + cell.at * column->type.bytes;
}

/* A column's decimals mostly share a scale, and trying that one spares the search for it. */
static tr_value from_double(tr_arrow_column *column, double number)
{
    double unit = tr_power_of_ten[column->scale];
    double scaled = number * unit;
    if (fabs(scaled) < (double)TR_DECIMAL_LIMIT - 1) {
        int64_t digits = (int64_t)(scaled + copysign(0.5, scaled));
        if ((double)digits / unit == number) return tr_value_from_decimal(digits, column->scale);
    }
    tr_value value = tr_value_from_double(number);
    if (tr_value_is_decimal(value)) column->scale = tr_value_scale(value);
    return value;
}

static tr_value from_float(float number)
{
    for (int scale = 0; scale <= TR_MAX_SCALE; scale++) {
        double digits = rint(number * tr_power_of_ten[scale]);
        if (!(fabs(digits) < (double)TR_DECIMAL_LIMIT)) break;
        if ((float)(digits / tr_power_of_ten[scale]) == number)
            return tr_value_from_decimal((int64_t)digits, scale);
    }
    return tr_value_from_double(number);
}

static tr_value from_decimal(const tr_arrow_column *column, tr_arrow_cell cell)
{
    __int128 digits = tr_arrow_integer(column->type, cell);
    if (column->type.bytes == sizeof digits) memcpy(&digits, place_of(column, cell), sizeof digits);
    if (digits == (int64_t)digits) return tr_value_from_scientific((int64_t)digits, -column->scale);
    /* strtod rounds correctly, and reads this form in every locale. */
    const int64_t split = tr_integer_power_of_ten[18];
    __int128 high = digits / split;
    char text[96];
    snprintf(text, sizeof text, "%s%lld%018lld%018llde%d", digits < 0 ? "-" : "",
             llabs((long long)(high / split)), llabs((long long)(high % split)),
             llabs((long long)(digits % split)), -column->scale);
    return tr_value_from_double(strtod(text, NULL));
}

tr_value tr_arrow_number(tr_arrow_column *column, tr_arrow_cell cell)
{
    if (!cell.array) return TR_UNDEFINED;
    tr_arrow_kind kind = column->type.kind;
    if (kind == TR_ARROW_DOUBLE) {
        double number;
        memcpy(&number, place_of(column, cell), sizeof number);
        return from_double(column, number);
    }
    if (kind == TR_ARROW_FLOAT) {
        float number;
        memcpy(&number, place_of(column, cell), sizeof number);
        return from_float(number);
    }
    if (kind == TR_ARROW_DECIMAL) return from_decimal(column, cell);
    int64_t whole = kind == TR_ARROW_BOOL ? tr_arrow_bit(cell.array->buffers[1], cell.at)
                                          : tr_arrow_integer(column->type, cell);
    return kind == TR_ARROW_UNSIGNED && whole < 0 ? tr_value_from_double((double)(uint64_t)whole)
                                                  : tr_value_from_decimal(whole, 0);
}

bool tr_arrow_time(const tr_arrow_column *column, tr_arrow_cell cell, int64_t *time_ns)
{
    /* Two days are left for any zone's offset. */
    const int64_t limit_ns = INT64_MAX - 2 * TR_DAY_NS;
    return cell.array &&
           !__builtin_mul_overflow(tr_arrow_integer(column->type, cell), column->type.unit_ns,
                                   time_ns) &&
           *time_ns > -limit_ns && *time_ns < limit_ns;
}

static tr_cell stored_text(const tr_arrow_column *column, tr_arrow_cell cell)
{
    const void **buffers = cell.array->buffers;
    if (column->type.kind == TR_ARROW_TEXT) {
        int64_t begin = tr_arrow_integer(column->type, cell);
        int64_t end = tr_arrow_integer(column->type, (tr_arrow_cell){cell.array, cell.at + 1});
        return (tr_cell){end > begin ? (const char *)buffers[2] + begin : "",
                         (size_t)(end - begin)};
    }
    struct {
        int32_t length, prefix, buffer, offset;
    } view;
    memcpy(&view, place_of(column, cell), sizeof view);
    return (tr_cell){view.length <= INLINE_VIEW_BYTES
                         ? place_of(column, cell) + sizeof view.length
                         : (const char *)buffers[2 + view.buffer] + view.offset,
                     (size_t)view.length};
}

static tr_cell integer_text(const tr_arrow_column *column, tr_arrow_cell cell, char *room)
{
    int64_t whole = tr_arrow_integer(column->type, cell);
    bool is_negative = whole < 0 && column->type.kind == TR_ARROW_SIGNED;
    uint64_t rest = is_negative ? -(uint64_t)whole : (uint64_t)whole;
    char *end = room + TR_ARROW_TEXT_BYTES, *at = end;
    do {
        *--at = (char)('0' + rest % 10);
    } while (rest /= 10);
    if (is_negative) *--at = '-';
    return (tr_cell){at, (size_t)(end - at)};
}

/* A whole double keeps its point: some vendors' prices are scaled when they have none. */
static tr_cell number_text(tr_arrow_column *column, tr_arrow_cell cell, char *room)
{
    tr_value value = tr_arrow_number(column, cell);
    size_t length = value == TR_UNDEFINED ? 0 : tr_number_text(tr_value_double(value), room);
    room[length] = '\0';
    if (length && !strpbrk(room, ".eE")) length = (size_t)(stpcpy(room + length, ".0") - room);
    return (tr_cell){room, length};
}

static tr_cell time_text(const tr_arrow_column *column, tr_arrow_cell cell, char *room)
{
    static const char beyond[] = "a time outside the years 1678 to 2261";
    int64_t time_ns;
    if (!tr_arrow_time(column, cell, &time_ns)) return (tr_cell){beyond, sizeof beyond - 1};
    int64_t days = tr_floor_divide(time_ns, TR_DAY_NS);
    int64_t clock_ns = time_ns - days * TR_DAY_NS;
    int year, month, day, length = 0, second = (int)(clock_ns / TR_SECOND_NS);
    tr_date_from_days(days, &year, &month, &day);
    if (column->type.kind == TR_ARROW_TIME)
        length = snprintf(room, TR_ARROW_TEXT_BYTES, "%04d-%02d-%02d%s", year, month, day,
                          column->dates_only ? "" : " ");
    if (!column->dates_only)
        length += snprintf(room + length, TR_ARROW_TEXT_BYTES - (size_t)length,
                           "%02d:%02d:%02d.%09d%s", second / 3600, second / 60 % 60, second % 60,
                           (int)(clock_ns % TR_SECOND_NS), column->has_zone ? "Z" : "");
    return (tr_cell){room, (size_t)length};
}

tr_cell tr_arrow_text(tr_arrow_column *column, tr_arrow_cell cell, char room[TR_ARROW_TEXT_BYTES])
{
    static const char other[] = "(a value of an unsupported type)";
    if (!cell.array) return (tr_cell){"", 0};
    switch (column->type.kind) {
    case TR_ARROW_TEXT:
    case TR_ARROW_TEXT_VIEW:
        return stored_text(column, cell);
    case TR_ARROW_SIGNED:
    case TR_ARROW_UNSIGNED:
        return integer_text(column, cell, room);
    case TR_ARROW_TIME:
    case TR_ARROW_CLOCK:
        return time_text(column, cell, room);
    case TR_ARROW_OTHER:
        return (tr_cell){other, sizeof other - 1};
    default:
        return number_text(column, cell, room);
    }
}

static void add_cell(tr_bytes *out, tr_cell cell, bool is_quoted, bool is_last)
{
    if (is_quoted) tr_bytes_add(out, "\"", 1);
    for (size_t begin = 0, i = 0; i < cell.length; i++) {
        if (cell.text[i] != '"' && i + 1 < cell.length) continue;
        tr_bytes_add(out, cell.text + begin, i + 1 - begin);
        if (cell.text[i] == '"') tr_bytes_add(out, "\"", 1);
        begin = i + 1;
    }
    if (is_quoted) tr_bytes_add(out, "\"", 1);
    tr_bytes_add(out, is_last ? "\n" : ",", 1);
}

static void add_row(tr_bytes *out, tr_arrow_table *table, const tr_arrow_array *batch, int64_t row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        char room[TR_ARROW_TEXT_BYTES];
        tr_arrow_column *column = &table->columns[i];
        add_cell(out, tr_arrow_text(column, tr_arrow_find(table, batch, i, row), room),
                 column->type.kind >= TR_ARROW_TEXT, i + 1 == table->column_count);
    }
}

static bool spill(tr_bytes *text, tr_scratch *out, tr_error *err)
{
    bool ok = tr_bytes_ok(text, err) && tr_scratch_add(out, text->data, text->length, err);
    tr_bytes_clear(text);
    return ok;
}

bool tr_arrow_write_csv(tr_arrow_table *table, uint64_t most_rows, tr_scratch *out,
                        size_t *header_bytes, tr_error *err)
{
    tr_bytes text = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        const char *name = table->columns[i].name;
        add_cell(&text, (tr_cell){name, strlen(name)}, true, i + 1 == table->column_count);
    }
    *header_bytes = text.length;
    bool ok = true;
    for (size_t i = 0; i < table->batch_count; i++) {
        for (int64_t row = 0; ok && most_rows && row < table->batches[i].length; row++) {
            add_row(&text, table, &table->batches[i], row);
            ok = text.length < WRITE_BYTES || spill(&text, out, err);
            most_rows--;
        }
    }
    ok = ok && spill(&text, out, err);
    tr_bytes_free(&text);
    return ok;
}
