/* Settling the decimal mark and the order of dates, from as much of the file as that takes. */
#include "engine/base/memory.h"
#include "feeds/file/detect/guess.h"

#include <stdio.h>

enum { OF_PRICES, OF_VOLUMES, OF_OTHERS, GROUPS, SCAN_BYTES = 256 << 10 };

static void keep_example(char example[32], uint64_t *example_line, tr_cell cell, uint64_t line)
{
    if (*example) return;
    memcpy(example, cell.text, tr_min_size(cell.length, 31));
    *example_line = line;
}

static void weigh_date(tr_evidence *evidence, tr_cell cell, uint64_t line)
{
    tr_date_time when;
    int64_t day, other_day = INT64_MIN;
    if (!tr_scan_date_time(cell.text, cell.length, &when) || !when.has_date || when.order) return;
    for (int order = TR_DMY; order <= (when.short_year ? TR_YMD : TR_MDY); order++) {
        if (!tr_date_time_day(&when, (tr_date_order)order, &day)) continue;
        evidence->fits[order]++;
        if (other_day != INT64_MIN && day != other_day) {
            evidence->orders_differ = true;
            keep_example(evidence->unsure_date, &evidence->date_line, cell, line);
        }
        other_day = day;
    }
    for (size_t part = 0; evidence->dates && part < 3; part++)
        evidence->part_changes[part] += when.parts[part] != evidence->last.parts[part];
    evidence->dates++;
    evidence->last = when;
}

static void weigh_cell(tr_format *format, size_t column, tr_sample_cell cell, uint64_t line)
{
    tr_evidence *evidence = &format->evidence;
    tr_role role = format->columns[column].role;
    bool is_dated = format->time.form == TR_TIME_TEXT || format->time.form == TR_TIME_COMPACT;
    if ((int)column == format->time.column && is_dated) weigh_date(evidence, cell.text, line);
    if (!*format->columns[column].field &&
        !(role == TR_TIME && format->time.form == TR_TIME_SERIAL))
        return;
    int group = role == TR_VOLUME ? OF_VOLUMES : role <= TR_ADJUSTED ? OF_PRICES : OF_OTHERS;
    evidence->kinds[group][cell.kind]++;
    if (cell.kind >= TR_POINT_UNSURE && group != OF_OTHERS)
        keep_example(evidence->unsure_number, &evidence->number_line, cell.text, line);
}

tr_date_order tr_proven_order(const tr_format *format)
{
    const tr_evidence *evidence = &format->evidence;
    const size_t *fits = evidence->fits;
    const size_t *changes = evidence->part_changes;
    size_t most = tr_max_size(fits[TR_DMY], fits[TR_MDY]);
    if (evidence->dates == 0) return TR_ORDER_UNKNOWN;
    if (fits[TR_YMD] > most) return TR_YMD;
    /* 24/03/07 exists with its year first or last, but years change less often than days. */
    if (fits[TR_YMD] == most && evidence->last.compact && changes[0] <= changes[2])
        return changes[0] < changes[2] ? TR_YMD : TR_ORDER_UNKNOWN;
    if (fits[TR_YMD] == most && changes[2] > changes[0] && changes[2] > changes[1])
        return TR_ORDER_UNKNOWN;
    if (evidence->last.dotted) return TR_DMY;
    return fits[TR_DMY] > fits[TR_MDY]   ? TR_DMY
           : fits[TR_MDY] > fits[TR_DMY] ? TR_MDY
                                         : TR_ORDER_UNKNOWN;
}

tr_mark tr_proven_mark(const tr_format *format)
{
    for (int group = 0; group < GROUPS; group++) {
        const size_t *kinds = format->evidence.kinds[group];
        if (kinds[TR_POINT] != kinds[TR_COMMA])
            return kinds[TR_POINT] > kinds[TR_COMMA] ? TR_MARK_POINT : TR_MARK_COMMA;
    }
    return TR_MARK_UNKNOWN;
}

static bool is_settled(const tr_format *format)
{
    return (format->decimal || tr_proven_mark(format)) &&
           (format->time.order || !format->evidence.dates || tr_proven_order(format));
}

static bool scan_text(tr_format *format, tr_splitter *splitter, tr_bytes *text, bool final,
                      uint64_t *line, tr_error *err)
{
    size_t offset = 0;
    if (!tr_splitter_start(splitter, text->length, err)) return false;
    for (tr_record record; offset < text->length; offset += record.length, *line += record.lines) {
        tr_cell rest = {text->data + offset, text->length - offset};
        if (!tr_split(splitter, &format->dialect, rest, final, &record, err)) return false;
        if (!record.length) break;
        if (splitter->count < format->fewest_cells) continue;
        for (size_t column = 0; column < tr_min_size(splitter->count, format->column_count);
             column++) {
            tr_cell cell = tr_trim(splitter->cells[column]);
            bool is_weighed = !format->decimal && *format->columns[column].field;
            weigh_cell(format, column,
                       (tr_sample_cell){cell, is_weighed ? tr_kind_of(cell) : TR_EMPTY}, *line);
        }
    }
    tr_drop_start(text, offset);
    return true;
}

static bool scan_file(tr_format *format, const tr_file *file, tr_error *err)
{
    tr_text *text = tr_text_open(file, &format->coding, err);
    tr_splitter splitter = {0};
    tr_bytes buffer = {0};
    uint64_t line = format->data_line;
    bool ok = text && tr_text_skip(text, format->data_offset, err);
    format->evidence = (tr_evidence){0};
    /* An endless line is left for the reader to refuse. */
    for (bool ended = false; ok && !ended && buffer.length <= TR_MAX_LINE_BYTES;) {
        ok = tr_text_add(text, &buffer, SCAN_BYTES, &ended, err) &&
             scan_text(format, &splitter, &buffer, ended, &line, err);
        if (is_settled(format)) break;
    }
    tr_bytes_free(&buffer);
    tr_splitter_free(&splitter);
    tr_text_close(text);
    return ok;
}

static bool header_implies_comma(const tr_format *format)
{
    for (size_t column = 0; column < format->column_count; column++)
        if (format->columns[column].role != TR_NO_ROLE &&
            tr_name_implies_comma(tr_cell_of(format->columns[column].header)))
            return true;
    return false;
}

/* Between commas, a number with a decimal comma needs quotes. */
static bool has_bare_numbers(const tr_guess *guess)
{
    const tr_format *format = guess->format;
    const tr_sample *sample = &guess->sample;
    if (format->dialect.delimiter != ',' || header_implies_comma(format)) return false;
    for (size_t i = 0; i < sample->data_count; i++) {
        for (size_t column = 0; column < format->column_count; column++) {
            tr_sample_cell cell = tr_sample_at(sample, &sample->data[i], column);
            if (*format->columns[column].field && tr_is_number(cell.kind) &&
                cell.text.text[cell.text.length] == '"')
                return false;
        }
    }
    return true;
}

bool tr_guess_evidence(tr_guess *guess, tr_error *err)
{
    tr_format *format = guess->format;
    const tr_sample *sample = &guess->sample;
    for (size_t i = 0; i < sample->data_count; i++)
        for (size_t column = 0; column < format->column_count; column++)
            weigh_cell(format, column, tr_sample_at(sample, &sample->data[i], column),
                       sample->data[i].line);
    format->time.order = guess->reading->date_order;
    format->decimal = guess->reading->decimal;
    if (!format->decimal) format->decimal = tr_proven_mark(format);
    if (!format->decimal && (!format->dialect.delimiter || has_bare_numbers(guess)))
        format->decimal = TR_MARK_POINT;
    return sample->whole || is_settled(format) || scan_file(format, guess->file, err);
}

/* For a file in which every number with a mark has three digits after it. */
static tr_mark customary_mark(const tr_format *format)
{
    const size_t *prices = format->evidence.kinds[OF_PRICES];
    const size_t *volumes = format->evidence.kinds[OF_VOLUMES];
    bool has_points = prices[TR_POINT_UNSURE] || volumes[TR_POINT_UNSURE];
    bool has_commas = prices[TR_COMMA_UNSURE] || volumes[TR_COMMA_UNSURE];
    bool speaks_comma = header_implies_comma(format);
    if (!has_points && !has_commas) return speaks_comma ? TR_MARK_COMMA : TR_MARK_POINT;
    /* Of two marks, that of the volumes separates thousands. */
    if (has_points && has_commas) {
        if (!prices[TR_COMMA_UNSURE] && !volumes[TR_POINT_UNSURE]) return TR_MARK_POINT;
        return !prices[TR_POINT_UNSURE] && !volumes[TR_COMMA_UNSURE] ? TR_MARK_COMMA
                                                                     : TR_MARK_UNKNOWN;
    }
    if (speaks_comma) return has_commas ? TR_MARK_COMMA : TR_MARK_UNKNOWN;
    if (format->dialect.delimiter == ';' && volumes[TR_POINT_UNSURE]) return TR_MARK_UNKNOWN;
    bool may_be_thousands = format->dialect.delimiter == ',' || !prices[TR_COMMA_UNSURE];
    return has_points || may_be_thousands ? TR_MARK_POINT : TR_MARK_UNKNOWN;
}

static bool settle_mark(tr_format *format, const tr_file *file, tr_mark of_others, tr_error *err)
{
    const tr_evidence *evidence = &format->evidence;
    if (!format->decimal) format->decimal = tr_proven_mark(format);
    if (!format->decimal) format->decimal = of_others;
    if (format->decimal) return true;
    format->decimal = customary_mark(format);
    tr_excerpt example = tr_show_cell(tr_cell_of(evidence->unsure_number));
    if (!format->decimal)
        return tr_fail(err,
                       "%s:%llu: the mark in '%s' may separate decimals or thousands, and no "
                       "other number shows which: give --decimal point or --decimal comma",
                       tr_show_cell(tr_cell_of(file->name)).text,
                       (unsigned long long)evidence->number_line, example.text);
    return !*example.text ||
           tr_guess_warn(format, err,
                         "numbers such as '%s' are read with a decimal %s (see --decimal)",
                         example.text, tr_mark_names[format->decimal]);
}

bool tr_format_settle(tr_format *format, const tr_file *file, tr_date_order order, tr_mark mark,
                      tr_error *err)
{
    const tr_evidence *evidence = &format->evidence;
    tr_date_order *own = &format->time.order;
    if (!*own && evidence->dates) {
        *own = tr_proven_order(format);
        if (!*own) *own = order;
        if (!*own && format->vendor) *own = format->vendor->order;
        if (!*own && evidence->orders_differ)
            return tr_fail(err,
                           "%s:%llu: the date '%s' is ambiguous, and no other date shows the "
                           "order of day, month and year: give --date-order dmy, mdy%s",
                           tr_show_cell(tr_cell_of(file->name)).text,
                           (unsigned long long)evidence->date_line,
                           tr_show_cell(tr_cell_of(evidence->unsure_date)).text,
                           evidence->last.short_year ? " or ymd" : "");
        if (!*own) *own = TR_DMY;
    }
    return settle_mark(format, file, mark, err);
}
