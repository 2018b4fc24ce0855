/* A format in words, for `inspect`. */
#include "engine/base/memory.h"
#include "feeds/file/detect/guess.h"

enum { MOST_COLUMNS_SHOWN = 40 };

static const char *dialect_name(const tr_dialect *dialect)
{
    static const char *const names[] = {
        [','] = "commas", [';'] = "semicolons", ['\t'] = "tabs", ['|'] = "pipes", [' '] = "spaces"};
    if (dialect->delimiter) return names[(size_t)dialect->delimiter];
    return dialect->json_array ? "a JSON array" : "JSON Lines";
}

static void explain_text(const tr_detected *detected, tr_bytes *out)
{
    const tr_format *format = &detected->format;
    const tr_coding *coding = &detected->coding;
    tr_bytes_printf(out, "  text     %s%s%s, %s, %s, data from line %llu\n",
                    coding->packing ? coding->packing : "", coding->packing ? ", " : "",
                    coding->encoding ? tr_show_text(coding->encoding).text : "UTF-8",
                    coding->documents ? "records inside JSON objects"
                                      : dialect_name(&detected->dialect),
                    format->has_header ? "named columns" : "no header",
                    (unsigned long long)detected->data_line);
}

static void explain_layout(const tr_format *format, tr_bytes *out)
{
    static const char *const shapes[] = {"long", "wide", "a bare grid"};
    tr_bytes_printf(out, "  layout   %s, %s", format->ticks ? "ticks" : "bars",
                    shapes[format->shape]);
    if (format->vendor) tr_bytes_printf(out, ", like --format %s", format->vendor->name);
    if (format->series_count == 1)
        tr_bytes_printf(out, ", of the symbol %s", tr_show_text(format->series[0]).text);
    if (format->series_count > 1) tr_bytes_printf(out, ", of %zu symbols", format->series_count);
    tr_bytes_printf(out, "\n  numbers  with a decimal %s", tr_mark_names[format->decimal]);
    if (format->scale) tr_bytes_printf(out, "; prices are divided by 10^%d", format->scale);
    tr_bytes_printf(out, "\n");
}

static void explain_time(const tr_detected *detected, tr_bytes *out)
{
    const tr_format *format = &detected->format;
    static const char *const forms[] = {[TR_TIME_TEXT] = "dates",
                                        [TR_TIME_COMPACT] = "dates in digits",
                                        [TR_TIME_EPOCH] = "epoch times",
                                        [TR_TIME_SERIAL] = "a spreadsheet's days",
                                        [TR_TIME_NAME] = "the date in the file's name",
                                        [TR_TIME_ROW] = "the rows' numbers"};
    static const char *const units[] = {[0] = "ns", [3] = "us", [6] = "ms", [9] = "s"};
    const tr_time_rule *time = &format->time;
    tr_bytes_printf(out, "  time     %s", forms[time->form]);
    if (detected->evidence.dates)
        tr_bytes_printf(out, " in the order %s", tr_order_names[time->order]);
    if (time->marks_ends) tr_bytes_printf(out, " at the ends of periods,");
    if (time->names_dates)
        tr_bytes_printf(out, ", each taken as its local date");
    else if (time->form == TR_TIME_EPOCH)
        tr_bytes_printf(out, " in %s",
                        time->unit >= 0 ? units[time->unit] : "the unit that fits their size");
    else if (time->form != TR_TIME_ROW && !format->dates_only)
        tr_bytes_printf(out, ", with times of day in %s",
                        time->has_offset ? "the header's zone" : "their own zone or else --tz");
    tr_bytes_printf(out, "\n");
}

void tr_detected_explain(const tr_detected *detected, tr_bytes *out)
{
    const tr_format *format = &detected->format;
    if (detected->typed)
        tr_bytes_printf(out, "  source   %s\n", detected->typed->kind->name);
    else
        explain_text(detected, out);
    explain_layout(format, out);
    explain_time(detected, out);
    for (size_t i = 0; i < tr_min_size(format->column_count, MOST_COLUMNS_SHOWN); i++) {
        const tr_column *column = &format->columns[i];
        const char *use = *column->field               ? column->field
                          : column->role == TR_NO_ROLE ? "(not used)"
                                                       : tr_role_names[column->role];
        for (tr_row_detail detail = 0; detail < TR_DETAIL_COUNT; detail++)
            if (format->detail[detail] == (int)i) use = tr_detail_names[detail];
        tr_bytes_printf(out, "  %-8s %-3zu %-20s -> %s", i ? "" : "columns", i + 1,
                        tr_show_text(column->header).text, use);
        if (*column->field && format->series_count > 1)
            tr_bytes_printf(out, " of %s", tr_show_text(format->series[column->series]).text);
        tr_bytes_printf(out, "\n");
    }
    if (format->column_count > MOST_COLUMNS_SHOWN)
        tr_bytes_printf(out, "           and %zu more\n",
                        format->column_count - MOST_COLUMNS_SHOWN);
}
