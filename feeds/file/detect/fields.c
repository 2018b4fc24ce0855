/* Naming the columns that formulas may use. */
#include "engine/base/label.h"
#include "engine/base/marks.h"
#include "engine/base/memory.h"
#include "feeds/file/detect/guess.h"

#include <stdio.h>
#include <strings.h>

static bool has_field(const tr_format *format, size_t series, const char *name)
{
    for (size_t role = 0; role < TR_FIELD_ROLES; role++)
        if (strcasecmp(name, tr_role_names[role]) == 0) return true;
    for (size_t column = 0; column < format->column_count; column++)
        if (format->columns[column].series == series &&
            !strcmp(format->columns[column].field, name))
            return true;
    return strcmp(name, "raw_close") == 0 || tr_is_mark(name);
}

/* A field is named by its header, cut to fit. A repeat gets its column's number. */
void tr_guess_name_field(tr_format *format, size_t column, const char *prefix)
{
    enum { ROOM = TR_MAX_NAME_BYTES - sizeof "_65536" };
    char name[TR_MAX_NAME_BYTES + 1];
    size_t length = (size_t)snprintf(name, sizeof name, "%s", prefix);
    for (const char *at = format->columns[column].header; *at;) {
        size_t printable = tr_printable_length(at, strnlen(at, 4));
        size_t step = tr_max_size(printable, 1);
        if (length + step > ROOM) break;
        memcpy(name + length, printable ? at : " ", step);
        length += step;
        at += step;
    }
    name[length] = '\0';
    if (has_field(format, format->columns[column].series, name))
        snprintf(name + length, sizeof name - length, "_%u", (unsigned)(column + 1));
    memcpy(format->columns[column].field, name, strlen(name) + 1);
}

/* Only JSON has them. */
static bool holds_booleans(const tr_guess *guess, size_t column)
{
    const tr_sample *sample = &guess->sample;
    for (size_t i = 0; i < sample->data_count; i++) {
        tr_sample_cell cell = tr_data_at(sample, i, column);
        if (cell.kind != TR_EMPTY && !tr_parse_boolean(cell.text, &(tr_value){0})) return false;
    }
    return guess->detected->dialect.key_count > 0;
}

void tr_guess_fields(tr_guess *guess)
{
    tr_format *format = guess->format;
    size_t extras = 0;
    for (size_t i = 0; i < format->column_count; i++) {
        tr_column *column = &format->columns[i];
        if (column->role < TR_FIELD_ROLES || column->role == TR_ADJUSTED)
            snprintf(column->field, sizeof column->field, "%s", tr_role_names[column->role]);
    }
    for (size_t i = 0; i < format->column_count && format->shape == TR_LONG; i++) {
        const tr_column *column = &format->columns[i];
        /* Polygon's "12,37" lists codes, and must not pass for a decimal comma. */
        bool lists_codes =
            !strcmp(column->header, "conditions") || !strcmp(column->header, "indicators");
        if (column->role != TR_NO_ROLE || !*column->header || lists_codes) continue;
        bool is_text = !tr_guess_is_numeric(guess, i) && !holds_booleans(guess, i);
        if (!tr_guess_has_shown(guess, i, TR_SHOWS_TEXT, is_text) &&
            extras++ < TR_MAX_FIELDS * tr_series_count(format))
            tr_guess_name_field(format, i, "");
    }
}

void tr_guess_text_fields(tr_guess *guess)
{
    enum { MOST = 32 };
    tr_format *format = guess->format;
    if (format->shape != TR_LONG || format->series_count > 1) return;
    for (size_t i = 0, count = 0; i < format->column_count && count < MOST; i++) {
        tr_column *column = &format->columns[i];
        if (column->role != TR_NO_ROLE || !*column->header || *column->field) continue;
        column->is_text = true;
        tr_guess_name_field(format, i, TR_TEXT_PREFIX);
        count++;
    }
}
