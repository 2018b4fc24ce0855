/* The loop over records: batches of ordinary lines, and between them any other record. */
#include "engine/base/memory.h"
#include "feeds/file/parse/row.h"

#include <stdlib.h>

tr_parser *tr_parser_new(const tr_reading *reading, const tr_layout *wanted, tr_error *err)
{
    tr_parser *parser = calloc(1, sizeof *parser);
    if (!parser || !tr_symbol_cache_start(&parser->symbols, err)) {
        tr_parser_free(parser);
        tr_fail_memory(err);
        return NULL;
    }
    parser->reading = reading;
    parser->wanted = wanted;
    parser->close_field = tr_layout_find(wanted, "close");
    for (size_t field = 0; field < wanted->field_count; field++) {
        parser->roles[field] = strcmp(wanted->names[field], "raw_close") ? TR_NO_ROLE : TR_PRICE;
        for (int role = 0; role < TR_FIELD_ROLES; role++)
            if (strcmp(wanted->names[field], tr_role_names[role]) == 0)
                parser->roles[field] = (tr_role)role;
    }
    return parser;
}

void tr_parser_free(tr_parser *parser)
{
    if (!parser) return;
    tr_splitter_free(&parser->splitter);
    tr_symbol_cache_free(&parser->symbols);
    free(parser->columns);
    free(parser->series_symbols);
    free(parser);
}

void tr_parsed_clear(tr_parsed *parsed)
{
    *parsed = (tr_parsed){parsed->rows, .odd = parsed->odd, .odd_capacity = parsed->odd_capacity};
    parsed->rows.count = 0;
}

void tr_parsed_free(tr_parsed *parsed)
{
    tr_batch_free(&parsed->rows);
    free(parsed->odd);
}

bool tr_needs_one_parser(const tr_format *format)
{
    return format->dialect.json_array ||
           (format->vendor && format->vendor->traits & TR_CARRIES_QUOTES);
}

static bool add_cut_record(tr_parser *parser, const tr_record *record, tr_parsed *out,
                           tr_fault *fault)
{
    tr_splitter *splitter = &parser->splitter;
    const tr_format *format = parser->format;
    if (record->fault) return tr_fail(&fault->why, "%s", record->fault);
    if (!tr_row_check_cells(format, splitter->cells, splitter->count, fault)) return false;
    for (size_t i = splitter->count; i < format->column_count; i++)
        splitter->cells[i] = (tr_cell){splitter->copies.data, 0};
    int64_t time_ns = (int64_t)out->records;
    return (format->shape == TR_GRID || tr_row_time(parser, splitter->cells, &time_ns, fault)) &&
           tr_row_add(parser, splitter->cells, time_ns, out, fault);
}

static bool take_record(tr_parser *parser, tr_cell line, const tr_record *record, tr_parsed *out,
                        tr_fault *fault)
{
    const tr_splitter *splitter = &parser->splitter;
    if (tr_is_blank(line)) return true;
    if (add_cut_record(parser, record, out, fault)) {
        out->records++;
        return true;
    }
    if (fault->is_fatal) return false;
    if (tr_is_comment(line) || tr_row_is_header(parser->format, splitter->cells, splitter->count)) {
        out->comments++;
        return true;
    }
    if (!TR_GROW(out->odd, out->odd_capacity, out->odd_count + 1, &fault->why)) return false;
    bool is_prose = parser->format->dialect.delimiter &&
                    tr_row_is_prose(parser->format, splitter->cells, splitter->count);
    out->odd[out->odd_count++] =
        (tr_odd_line){(uint32_t)out->length, (uint32_t)line.length, (uint32_t)out->lines,
                      (uint32_t)out->records, is_prose};
    out->records += !is_prose;
    return true;
}

static bool parse_records(tr_parser *parser, tr_cell text, bool final, tr_parsed *out,
                          tr_fault *fault)
{
    size_t series_count = tr_max_size(parser->format->series_count, 1);
    bool has_batches = parser->dialect.delimiter && parser->dialect.delimiter != ' ';
    bool has_quotes = memchr(text.text, '"', text.length);
    for (;;) {
        if ((has_batches && !tr_take_batches(parser, text, has_quotes, out, fault)) ||
            !tr_batch_reserve(&out->rows, out->rows.count + series_count, &fault->why))
            return false;
        tr_record record;
        tr_cell rest = {text.text + out->length, text.length - out->length};
        if (rest.length == 0) break;
        if (!tr_split(&parser->splitter, &parser->dialect, rest, final, &record, &fault->why))
            return false;
        if ((record.length ? record.length : rest.length) > TR_MAX_LINE_BYTES)
            return tr_fail(&fault->why, TR_LONG_LINE);
        if (!record.length) break;
        if (!take_record(parser, (tr_cell){rest.text, record.length}, &record, out, fault))
            return false;
        out->length += record.length;
        out->lines += record.lines;
    }
    return true;
}

static void count_repeated_hour(const tr_calendar *calendar, tr_parsed *out)
{
    for (size_t row = 0; row < out->rows.count; row++)
        if (tr_calendar_recurs(calendar, out->rows.time_ns[row]) && out->repeated_hour++ == 0)
            out->first_repeated_ns = out->rows.time_ns[row];
}

bool tr_parse(tr_parser *parser, const tr_format *format, tr_cell text, bool final, tr_parsed *out,
              tr_error *err)
{
    tr_fault fault;
    fault.is_fatal = false;
    tr_parsed_clear(out);
    out->rows.field_count = parser->wanted->field_count;
    if (!tr_parser_bind(parser, format, err) ||
        !tr_splitter_start(&parser->splitter, text.length, err))
        return false;
    if (!parse_records(parser, text, final, out, &fault)) {
        *err = fault.why;
        return false;
    }
    if (format->time.is_local && !parser->reading->is_utc)
        count_repeated_hour(parser->reading->calendar, out);
    return true;
}

void tr_parser_explain(tr_parser *parser, const tr_format *format, const char *text,
                       const tr_odd_line *odd, tr_error *why)
{
    tr_fault fault = {.why.message = "the row is malformed"};
    tr_parsed scratch = {.rows.field_count = parser->wanted->field_count};
    tr_cell line = {text + odd->offset, odd->length};
    tr_record record;
    tr_value last_quote[2] = {parser->last_quote[0], parser->last_quote[1]};
    if (tr_parser_bind(parser, format, &fault.why) &&
        tr_batch_reserve(&scratch.rows, format->series_count + 1, &fault.why) &&
        tr_splitter_start(&parser->splitter, line.length, &fault.why) &&
        tr_split(&parser->splitter, &parser->dialect, line, true, &record, &fault.why))
        add_cut_record(parser, &record, &scratch, &fault);
    memcpy(parser->last_quote, last_quote, sizeof last_quote);
    tr_parsed_free(&scratch);
    *why = fault.why;
}
