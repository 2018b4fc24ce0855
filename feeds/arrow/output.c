#include "engine/base/memory.h"
#include "engine/store/sql.h"
#include "feeds/arrow/columns.h"

#include <stdlib.h>

enum { TIME_COLUMN, SYMBOL_COLUMN, FIRST_VALUE_COLUMN };
enum { LONG_COLUMN_BYTES = 1 << 19, LONG_COLUMN_ROOM = 1 << 26 };

/* Filling fresh memory costs several times less in huge pages. So a column that proves long sets
 * room aside for them, which takes no memory until it is used. */
static void *extend(tr_bytes *bytes, size_t length)
{
    char *data = bytes->length + length > LONG_COLUMN_BYTES && bytes->capacity < LONG_COLUMN_ROOM
                     ? realloc(bytes->data, LONG_COLUMN_ROOM)
                     : NULL;
    if (data) {
        tr_use_huge_pages(data, LONG_COLUMN_ROOM);
        bytes->data = data;
        bytes->capacity = LONG_COLUMN_ROOM;
    }
    return tr_bytes_extend(bytes, length);
}

static void add_words(tr_bytes *bytes, const void *words, size_t length)
{
    void *room = extend(bytes, length);
    if (room && length) memcpy(room, words, length);
}

static tr_arrow_output *new_output(size_t column_count, tr_error *err)
{
    return tr_allocate(sizeof(tr_arrow_output) + column_count * sizeof(arrow_buffers), err);
}

static bool is_whole(const tr_arrow_output *output, tr_error *err)
{
    for (size_t i = 0; i < output->column_count; i++)
        if (!tr_bytes_ok(&output->columns[i].values, err) ||
            !tr_bytes_ok(&output->columns[i].text, err))
            return false;
    return true;
}

static tr_arrow_output *keep_if(bool ok, tr_arrow_output *output, tr_error *err)
{
    if (ok && is_whole(output, err)) return output;
    tr_arrow_output_free(output);
    return NULL;
}

static bool add_column(tr_arrow_output *output, const char *name, const char *format, tr_error *err)
{
    arrow_buffers *added = &output->columns[output->column_count++];
    added->format = format;
    added->marks_nulls = *format == *DOUBLES || *format == *INTEGERS;
    if (*format == *TEXTS) tr_bytes_add_u64(&added->values, 0);
    return (name && (added->name = strdup(name))) || tr_fail_memory(err);
}

static const char *time_format(tr_arrow_output *output, char unit)
{
    static const char *const formats[] = {"tss:", "tsm:", "tsu:", "tsn:"};
    if (!output->days) return TIMES;
    int64_t units_a_day = TR_DAY_NS / TR_SECOND_NS;
    for (size_t i = 0; i < TR_COUNT(formats); i++, units_a_day *= 1000) {
        if (formats[i][2] != unit) continue;
        output->units_a_day = units_a_day;
        return formats[i];
    }
    return DATES;
}

tr_arrow_output *tr_arrow_output_new(const tr_columns *columns, tr_arrow_form form, tr_error *err)
{
    static const char *const symbol_formats[] = {TEXTS, VIEWS, CODES};
    tr_arrow_output *output = new_output(FIRST_VALUE_COLUMN + columns->stored_count, err);
    if (!output) return NULL;
    output->symbols = columns->symbols;
    output->days = columns->dates_only ? columns->calendar : NULL;
    int named = form.only ? tr_columns_find(columns, form.only, strlen(form.only)) : -1;
    size_t end = named < 0 ? columns->stored_count : (size_t)named + 1;
    if (named >= 0) output->first_result = (size_t)named;
    if (form.only && !*form.only) output->first_result = columns->first_formula;
    bool ok = add_column(output, "time", time_format(output, form.date_unit), err) &&
              add_column(output, "symbol", symbol_formats[form.symbols], err);
    for (size_t i = output->first_result; ok && i < end; i++) {
        ok = add_column(output, columns->names[i], DOUBLES, err);
        output->columns[output->column_count - 1].marks_nulls = !form.keeps_nans;
    }
    return keep_if(ok, output, err);
}

static void add_times(tr_arrow_output *output, const int64_t *time_ns, size_t count)
{
    tr_bytes *to = &output->columns[TIME_COLUMN].values;
    if (!output->days) {
        add_words(to, time_ns, count * sizeof *time_ns);
        return;
    }
    int64_t units_a_day = output->units_a_day;
    void *room = extend(to, count * (units_a_day ? sizeof(int64_t) : sizeof(int32_t)));
    for (size_t row = 0; room && row < count;) {
        int64_t first_ns = time_ns[row], day = tr_calendar_day(output->days, first_ns);
        for (; row < count && time_ns[row] == first_ns; row++)
            if (units_a_day)
                ((int64_t *)room)[row] = day * units_a_day;
            else
                ((int32_t *)room)[row] = (int32_t)day;
    }
}

/* Makes views of the symbols that are new. The long ones point into `text`. */
static bool add_names(tr_arrow_output *output, tr_bytes *text, tr_error *err)
{
    tr_bytes *views = &output->names.values;
    size_t count = tr_symbols_count(output->symbols);
    for (size_t symbol = views->length / sizeof(tr_arrow_view); symbol < count; symbol++) {
        const char *name = tr_symbols_name(output->symbols, (uint32_t)symbol);
        size_t length = strlen(name);
        bool is_short = length <= TR_ARROW_INLINE_BYTES;
        if (text->length > INT32_MAX) return tr_fail(err, "the symbols' names take over 2 GiB");
        tr_arrow_view view = {(int32_t)length, .offset = is_short ? 0 : (int32_t)text->length};
        memcpy((char *)&view + sizeof view.length, name, is_short ? length : sizeof view.prefix);
        tr_bytes_add(views, &view, sizeof view);
        if (!is_short) tr_bytes_add(text, name, length);
    }
    return tr_bytes_ok(views, err) && tr_bytes_ok(text, err);
}

static void add_views(arrow_buffers *to, const tr_arrow_view *names, const tr_results *results)
{
    const uint32_t *symbols = results->symbol;
    size_t count = results->count;
    tr_arrow_view *views = extend(&to->values, count * sizeof *views);
    for (size_t row = 0; views && row < count; row++)
        views[row] = names[symbols[row]];
}

static void add_texts(arrow_buffers *to, const arrow_buffers *names, const tr_results *results)
{
    const tr_arrow_view *views = (const void *)names->values.data;
    const uint32_t *symbols = results->symbol;
    size_t count = results->count, at = to->text.length, end = at;
    uint64_t *ends = extend(&to->values, count * sizeof *ends);
    for (size_t row = 0; ends && row < count; row++)
        ends[row] = end += (size_t)views[symbols[row]].length;
    /* With room to spare, every short name is one copy of a fixed size. */
    if (!ends || !extend(&to->text, end - at + TR_ARROW_INLINE_BYTES)) return;
    char *text = to->text.data;
    for (size_t row = 0; row < count; at = ends[row++]) {
        const tr_arrow_view *view = &views[symbols[row]];
        if (view->length <= TR_ARROW_INLINE_BYTES)
            memcpy(text + at, (const char *)view + sizeof view->length, TR_ARROW_INLINE_BYTES);
        else
            memcpy(text + at, names->text.data + view->offset, (size_t)view->length);
    }
    to->text.length = end;
}

static bool add_symbols(tr_arrow_output *output, const tr_results *results, tr_error *err)
{
    arrow_buffers *to = &output->columns[SYMBOL_COLUMN], *names = &output->names;
    if (!add_names(output, *to->format == *VIEWS ? &to->text : &names->text, err)) return false;
    if (*to->format == *VIEWS)
        add_views(to, (const void *)names->values.data, results);
    else if (*to->format == *TEXTS)
        add_texts(to, names, results);
    else
        add_words(&to->values, results->symbol, results->count * sizeof *results->symbol);
    return true;
}

bool tr_arrow_output_add(tr_arrow_output *output, const tr_results *results, tr_error *err)
{
    add_times(output, results->time_ns, results->count);
    for (size_t i = FIRST_VALUE_COLUMN; i < output->column_count; i++)
        add_words(&output->columns[i].values,
                  results->columns[output->first_result + i - FIRST_VALUE_COLUMN],
                  results->count * sizeof(double));
    output->row_count += results->count;
    return add_symbols(output, results, err) && is_whole(output, err);
}

size_t tr_arrow_output_rows(const tr_arrow_output *output)
{
    return output->row_count;
}

tr_arrow_output *tr_arrow_output_take_names(tr_arrow_output *results, tr_error *err)
{
    tr_arrow_output *output = new_output(1, err);
    if (!output) return NULL;
    *output->columns = results->names;
    results->names = (arrow_buffers){0};
    output->row_count = output->columns->values.length / sizeof(tr_arrow_view);
    return keep_if(add_column(output, "symbol", VIEWS, err), output, err);
}

static bool add_sql_value(arrow_buffers *to, sqlite3_stmt *row, int i, tr_error *err)
{
    bool is_null = sqlite3_column_type(row, i) == SQLITE_NULL;
    if (*to->format == *TEXTS) {
        const char *text = is_null ? "" : tr_sql_text(row, i, err);
        if (!text) return false;
        to->marks_nulls |= is_null;
        tr_bytes_add(&to->text, text, strlen(text));
        tr_bytes_add_u64(&to->values, to->text.length);
    } else if (*to->format == *INTEGERS) {
        tr_bytes_add_u64(&to->values,
                         (uint64_t)(is_null ? NULL_INTEGER : sqlite3_column_int64(row, i)));
    } else {
        double number = is_null ? NAN : sqlite3_column_double(row, i);
        tr_bytes_add(&to->values, &number, sizeof number);
    }
    return true;
}

/* A computed column declares no type, so its first value tells. */
static const char *format_of(sqlite3_stmt *select, int i, bool has_row)
{
    const char *declared = sqlite3_column_decltype(select, i);
    int type = has_row && !declared ? sqlite3_column_type(select, i) : SQLITE_NULL;
    if (type == SQLITE_INTEGER || sqlite3_stricmp(declared, "INTEGER") == 0) return INTEGERS;
    return type == SQLITE_TEXT || sqlite3_stricmp(declared, "TEXT") == 0 ? TEXTS : DOUBLES;
}

tr_arrow_output *tr_arrow_output_of_query(sqlite3_stmt *select, tr_error *err)
{
    int count = sqlite3_column_count(select);
    tr_arrow_output *output = new_output((size_t)count, err);
    if (!output) return NULL;
    bool ok = true, has_row = tr_sql_next(select, &ok, err);
    for (int i = 0; ok && i < count; i++)
        ok = add_column(output, sqlite3_column_name(select, i), format_of(select, i, has_row), err);
    for (; ok && has_row; has_row = tr_sql_next(select, &ok, err), output->row_count++)
        for (int i = 0; ok && i < count; i++)
            ok = add_sql_value(&output->columns[i], select, i, err);
    return keep_if(ok, output, err);
}
