#include "feeds/file/detect/sample.h"

#include "engine/base/memory.h"
#include "feeds/tick/names.h"
#include "feeds/tick/times.h"

#include <stdlib.h>
#include <strings.h>

enum { SAMPLE_CELLS = 1 << 19, FEWEST_ROWS = 8, TRIAL_LINES = 12 };

/* In the order of winning a tie. */
static const char delimiters[] = "\t;|, ";

/* Lines spread over the first hundred, to try the delimiters on. */
static size_t pick_lines(const tr_bytes *text, tr_cell picked[TRIAL_LINES])
{
    tr_cell lines[TR_SAMPLE_ROWS];
    size_t count = 0;
    const char *end = text->data + text->length;
    for (const char *at = text->data; at < end && count < TR_SAMPLE_ROWS;) {
        const char *stop = rawmemchr(at, '\n');
        lines[count] = (tr_cell){at, (size_t)(stop - at)};
        count += !tr_is_blank(lines[count]) && !tr_is_comment(lines[count]);
        at = stop + 1;
    }
    size_t picks = tr_min_size(count, TRIAL_LINES);
    for (size_t i = 0; i < picks; i++)
        picked[i] = lines[count - 1 - i * count / picks];
    return picks;
}

/* The bytes that a delimiter turns into numbers and times, and a little for any cut at all. */
static bool score_line(tr_splitter *splitter, char delimiter, tr_cell line, size_t *score,
                       tr_error *err)
{
    tr_dialect dialect = {.delimiter = delimiter};
    tr_record record;
    if (!memchr(line.text, delimiter, line.length)) return true;
    if (!tr_splitter_start(splitter, line.length, err) ||
        !tr_split(splitter, &dialect, line, true, &record, err))
        return false;
    if (splitter->count < 2) return true;
    *score += delimiter != ' ';
    for (size_t i = 0; i < splitter->count; i++) {
        tr_cell cell = tr_trim(splitter->cells[i]);
        if (tr_is_value(tr_kind_of(cell))) *score += 4 * (cell.length + 1);
    }
    return true;
}

static bool choose_delimiter(tr_sample *sample, const tr_head *head, char *chosen, tr_error *err)
{
    tr_cell lines[TRIAL_LINES];
    size_t count = pick_lines(&head->text, lines);
    size_t best = 0;
    *chosen = ',';
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        size_t score = 0;
        for (size_t i = 0; i < count; i++)
            if (!score_line(&sample->splitter, *delimiter, lines[i], &score, err)) return false;
        if (score <= best) continue;
        best = score;
        *chosen = *delimiter;
    }
    return true;
}

static const char *skip_white(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n'))
        at++;
    return at;
}

/* Sets *start past the bracket that opens an array of records. */
static bool detect_json(const tr_bytes *text, tr_dialect *dialect, size_t *start)
{
    const char *end = text->data + text->length;
    for (const char *at = text->data + *start; (at = skip_white(at, end)) < end;) {
        char next = *skip_white(at + 1, end);
        dialect->json_array = *at == '[' && (next == '{' || next == '[');
        if (dialect->json_array) *start = (size_t)(at + 1 - text->data);
        if (dialect->json_array || (*at == '{' && next == '"')) return true;
        if (*at == '[' && (tr_is_digit(next) || next == '"')) return true;
        tr_cell line = {at, (size_t)((const char *)rawmemchr(at, '\n') - at)};
        if (!tr_is_blank(line) && !tr_is_comment(line)) break;
        at += line.length;
    }
    return false;
}

tr_sample_cell tr_sample_cell_of(tr_cell text, bool is_number)
{
    text = tr_trim(text);
    tr_cell_kind kind = tr_kind_of(text);
    return (tr_sample_cell){text, is_number && kind > TR_WHOLE ? TR_POINT : kind, is_number};
}

static bool begin_row(tr_sample *sample, tr_sample_row *row, size_t width, tr_error *err)
{
    row->first = sample->cell_count;
    row->count = row->filled = row->values = 0;
    return TR_GROW(sample->cells, sample->cell_capacity, sample->cell_count + width, err);
}

static void add_cell(tr_sample *sample, tr_sample_row *row, tr_sample_cell cell)
{
    sample->cells[sample->cell_count++] = cell;
    row->count++;
    if (cell.text.length) row->filled = row->count;
    row->values += tr_is_value(cell.kind);
}

static bool add_row(tr_sample *sample, const tr_sample_row *row, tr_error *err)
{
    if (!TR_GROW(sample->rows, sample->row_capacity, sample->row_count + 1, err)) return false;
    sample->rows[sample->row_count++] = *row;
    return true;
}

static bool wants_rows(const tr_sample *sample, size_t taken)
{
    return taken < TR_SAMPLE_ROWS && (sample->cell_count < SAMPLE_CELLS || taken < FEWEST_ROWS);
}

static bool keep_cells(tr_sample *sample, tr_sample_row *row, tr_error *err)
{
    const tr_splitter *splitter = &sample->splitter;
    if (!begin_row(sample, row, splitter->count, err)) return false;
    for (size_t i = 0; i < splitter->count; i++) {
        tr_cell text = tr_trim(splitter->cells[i]);
        if (i == 0 && row->is_comment && text.length == 1) continue;
        add_cell(sample, row,
                 (tr_sample_cell){text, tr_kind_of(text), text.text[text.length] != '"'});
    }
    return true;
}

static bool cut_rows(tr_sample *sample, const tr_head *head, tr_dialect *dialect, size_t offset,
                     tr_error *err)
{
    const tr_bytes *text = &head->text;
    uint64_t line = 1;
    for (size_t i = 0; i < offset; i++)
        line += text->data[i] == '\n';
    sample->row_count = sample->cell_count = 0;
    /* Room to cut the header again with each delimiter. */
    if (!tr_splitter_start(&sample->splitter, sizeof delimiters * text->length, err)) return false;
    for (size_t taken = 0; offset < text->length && wants_rows(sample, taken);) {
        tr_cell rest = {text->data + offset, text->length - offset};
        tr_record record;
        if (!tr_split(&sample->splitter, dialect, rest, head->whole, &record, err)) return false;
        if (!record.length) break;
        rest.length = record.length;
        tr_sample_row row = {.offset = offset,
                             .end = offset + record.length,
                             .line = line,
                             .next_line = line + record.lines,
                             .is_comment = tr_is_comment(rest),
                             .fault = record.fault};
        offset = row.end;
        line = row.next_line;
        if (tr_is_blank(rest) || (row.is_comment && sample->cell_count >= SAMPLE_CELLS)) continue;
        if (!keep_cells(sample, &row, err) || !add_row(sample, &row, err)) return false;
        taken += !row.is_comment || row.values > 1;
    }
    sample->whole = head->whole && offset == text->length;
    return true;
}

bool tr_sample_take(tr_sample *sample, const tr_head *head, tr_dialect *dialect, tr_error *err)
{
    size_t start = strncmp(head->text.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    dialect->learns_keys = detect_json(&head->text, dialect, &start);
    bool ok = (dialect->learns_keys || choose_delimiter(sample, head, &dialect->delimiter, err)) &&
              cut_rows(sample, head, dialect, start, err);
    dialect->learns_keys = false;
    return ok;
}

/* Copies the text, with a NUL after it. The copies move as they grow, so cells are pointed at them
 * last. */
static void add_typed_cell(tr_sample *sample, tr_sample_row *row, tr_cell text, bool is_number)
{
    tr_sample_cell cell = tr_sample_cell_of(text, is_number);
    tr_bytes_add(&sample->splitter.copies, cell.text.text, cell.text.length);
    tr_bytes_add(&sample->splitter.copies, "", 1);
    add_cell(sample, row, cell);
}

bool tr_sample_typed(tr_sample *sample, tr_typed_table *table, tr_error *err)
{
    tr_sample_row row = {.next_line = table->first_line};
    if (!begin_row(sample, &row, table->width, err)) return false;
    for (size_t column = 0; column < table->width; column++)
        add_typed_cell(sample, &row, tr_cell_of(table->names[column]), false);
    if (!row.filled) return tr_fail(err, "its columns have no names");
    if (!add_row(sample, &row, err)) return false;
    while (row.end < table->row_count && wants_rows(sample, sample->row_count)) {
        row = (tr_sample_row){.offset = row.end,
                              .end = row.end + 1,
                              .line = row.next_line,
                              .next_line = row.next_line + 1};
        if (!table->kind->seek(table, row.offset, &(size_t){1}, err) ||
            !begin_row(sample, &row, table->width, err))
            return false;
        size_t copied = sample->splitter.copies.length;
        for (size_t column = 0; column < table->width; column++) {
            char room[TR_TYPED_TEXT_BYTES];
            tr_cell text;
            bool is_number = table->kind->text(table, column, 0, room, &text);
            add_typed_cell(sample, &row, text, is_number);
        }
        if (row.filled && !add_row(sample, &row, err)) return false;
        if (row.filled) continue;
        sample->cell_count = row.first;
        sample->splitter.copies.length = copied;
    }
    if (!tr_bytes_ok(&sample->splitter.copies, err)) return false;
    const char *copy = sample->splitter.copies.data;
    for (size_t i = 0; i < sample->cell_count; copy += sample->cells[i++].text.length + 1)
        sample->cells[i].text.text = copy;
    sample->whole = row.end == table->row_count;
    tr_sample_set_header(sample, 0);
    return true;
}

bool tr_sample_recut(tr_sample *sample, const tr_head *head, tr_dialect *dialect, size_t row,
                     tr_error *err)
{
    if (row == SIZE_MAX) return cut_rows(sample, head, dialect, sample->rows[0].offset, err);
    tr_sample_row *chosen = &sample->rows[row];
    tr_cell text = {head->text.data + chosen->offset, chosen->end - chosen->offset};
    tr_record record;
    return tr_split(&sample->splitter, dialect, text, true, &record, err) &&
           keep_cells(sample, chosen, err);
}

void tr_sample_free(tr_sample *sample)
{
    tr_splitter_free(&sample->splitter);
    free(sample->cells);
    free(sample->rows);
}

bool tr_looks_like_time(tr_sample_cell cell)
{
    static const int64_t from_1990_ns = 631152000 * TR_SECOND_NS;
    static const int64_t to_2100_ns = 4102444800 * TR_SECOND_NS;
    tr_date_time when;
    tr_decimal number;
    int64_t at;
    if (!tr_is_value(cell.kind) || cell.text.length < 5) return false;
    bool is_time = tr_scan_date_time(cell.text, &when);
    if (cell.kind == TR_DATE_TIME) return when.has_date;
    if (is_time && tr_date_time_day(&when, TR_ORDER_UNKNOWN, &at) && when.parts[0] >= 1800 &&
        when.parts[0] < 2100)
        return true;
    return tr_scan_decimal(cell.text, &number) && tr_epoch_time(&number, TR_UNIT_BY_SIZE, &at) &&
           at >= from_1990_ns && at < to_2100_ns;
}

tr_tally tr_sample_tally(const tr_sample *sample, size_t column)
{
    tr_tally tally = {0};
    for (size_t i = 0; i < sample->data_count; i++) {
        if (sample->data[i].values == 0) continue;
        tr_cell_kind kind = tr_data_at(sample, i, column).kind;
        tally.filled += kind != TR_EMPTY;
        tally.numbers += tr_is_number(kind);
        tally.words += kind == TR_WORDS;
    }
    return tally;
}

double tr_sample_number(const tr_sample *sample, size_t data_row, size_t column)
{
    tr_sample_cell cell = tr_data_at(sample, data_row, column);
    bool decimal_comma = cell.kind == TR_COMMA || cell.kind == TR_COMMA_UNSURE;
    tr_value value;
    return tr_parse_number(cell.text, decimal_comma, &value) ? tr_value_double(value) : NAN;
}
