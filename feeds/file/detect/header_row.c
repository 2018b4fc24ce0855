/* Finding the header and the data among titles, comments and rows of units. */
#include "engine/base/memory.h"
#include "feeds/file/detect/sample.h"
#include "feeds/tick/names.h"

#define NO_ROW SIZE_MAX
#define NO_COLUMN SIZE_MAX

enum { MOST_ROWS_UNDER_HEADER = 3 };

static size_t cells_of(const tr_sample_row *row, bool filled)
{
    return filled ? row->filled : row->count;
}

/* Rows of data outvote titles, which hold a value or two. */
static size_t votes_of(const tr_sample_row *row)
{
    return row->is_comment ? 0 : tr_min_size(row->values, 2);
}

/* The commonest count of cells in the rows from `begin` that have values. Gives a row with it.
 * A tie goes to the header's count, or else to the later rows. */
static size_t usual_row(const tr_sample *sample, size_t begin, bool filled)
{
    size_t best = NO_ROW;
    size_t best_votes = 0;
    size_t all_votes = 0;
    for (size_t i = begin; i < sample->row_count; i++)
        all_votes += votes_of(&sample->rows[i]);
    for (size_t i = sample->row_count; i-- > begin && 2 * best_votes <= all_votes;) {
        const tr_sample_row *row = &sample->rows[i];
        if (!row->values ||
            (best != NO_ROW && cells_of(row, filled) == cells_of(&sample->rows[best], filled)))
            continue;
        size_t votes = 0;
        size_t richest = i;
        for (size_t j = begin; j <= i; j++) {
            const tr_sample_row *other = &sample->rows[j];
            if (!other->values || cells_of(other, filled) != cells_of(row, filled)) continue;
            votes += votes_of(other);
            if (other->values > sample->rows[richest].values) richest = j;
        }
        bool fits_header =
            sample->header && cells_of(row, filled) == cells_of(sample->header, filled);
        if (best != NO_ROW && votes + fits_header <= best_votes) continue;
        best = richest;
        best_votes = votes;
    }
    return best;
}

static size_t time_column(const tr_sample *sample, const tr_sample_row *row)
{
    for (size_t column = 0; column < row->count; column++)
        if (tr_looks_like_time(tr_sample_at(sample, row, column))) return column;
    return NO_COLUMN;
}

/* How many different roles the row's cells name. */
static size_t roles_named(const tr_sample *sample, const tr_sample_row *row)
{
    unsigned roles = 0;
    if (row->values == row->filled || time_column(sample, row) != NO_COLUMN) return 0;
    for (size_t column = 0; column < row->filled; column++) {
        tr_sample_cell cell = tr_sample_at(sample, row, column);
        if (cell.kind == TR_WORDS) roles |= 1U << tr_role_of(cell.text);
    }
    return (size_t)__builtin_popcount(roles & ~(1U << TR_NO_ROLE));
}

/* What a row of data is like. */
typedef struct {
    bool exists;
    const tr_sample_row *row;
    size_t time_column;
} pattern;

static bool is_typical(const tr_sample *sample, const pattern *usual, const tr_sample_row *row)
{
    if (row->count != usual->row->count || row->values < tr_min_size(usual->row->values, 2))
        return false;
    if (usual->time_column == NO_COLUMN) return 2 * row->values > usual->row->values;
    return tr_looks_like_time(tr_sample_at(sample, row, usual->time_column));
}

/* The row that names the most roles, two at least, before the data is under way. */
static size_t named_header(const tr_sample *sample, const pattern *usual)
{
    size_t best = NO_ROW;
    size_t most = 1;
    for (size_t i = 0, streak = 0; i < sample->row_count && streak < 3; i++) {
        const tr_sample_row *row = &sample->rows[i];
        bool typical = usual->exists && is_typical(sample, usual, row);
        if (typical && best != NO_ROW) break;
        streak = typical ? streak + 1 : 0;
        size_t roles = roles_named(sample, row);
        bool is_narrow = usual->exists && 2 * row->filled < usual->row->filled && roles < 3;
        if (roles < most || roles < 2 || is_narrow) continue;
        best = i;
        most = roles;
    }
    return best;
}

/* Walks back from the first typical row to where the data starts, and gives the row before that if
 * it can be a header. */
static size_t unnamed_header(const tr_sample *sample, const pattern *usual, size_t *first)
{
    for (*first = 0; *first < sample->row_count; ++*first)
        if (is_typical(sample, usual, &sample->rows[*first])) break;
    if (*first == sample->row_count) *first = (size_t)(usual->row - sample->rows);
    for (size_t i = *first; i-- > 0;) {
        const tr_sample_row *row = &sample->rows[i];
        tr_sample_cell label = tr_sample_at(sample, row, usual->time_column);
        bool spans = row->filled + 1 >= usual->row->filled && row->count <= usual->row->count + 1 &&
                     row->filled >= tr_min_size(usual->row->filled, 2);
        bool labels_times = usual->time_column != NO_COLUMN && !tr_has_digit(label.text);
        if (spans && (!row->values || labels_times) && !(row->is_comment && row->count < 2))
            return i;
        bool starts_as_data = tr_is_value(tr_sample_at(sample, row, 0).kind) && row->filled > 1;
        bool has_times_width = row->count == usual->row->count && tr_is_value(label.kind);
        if (!row->is_comment &&
            (row->fault || starts_as_data || has_times_width || (spans && row->values)))
            *first = i;
    }
    return NO_ROW;
}

/* Some programs write their header with another delimiter than their data's. */
static bool recut_header(tr_sample *sample, const tr_head *head, size_t row, size_t *header,
                         tr_error *err)
{
    tr_sample_row before = sample->rows[row];
    for (const char *delimiter = "\t,; "; *delimiter; delimiter++) {
        if (!tr_sample_recut(sample, head, &(tr_dialect){.delimiter = *delimiter}, row, err))
            return false;
        if (roles_named(sample, &sample->rows[row]) < 3) continue;
        *header = row;
        return true;
    }
    sample->rows[row] = before;
    return true;
}

static bool repeats_a_name(const tr_sample *sample, const tr_sample_row *row)
{
    tr_cell first = tr_sample_at(sample, row, 1).text;
    for (size_t column = 2; column < row->filled; column++)
        if (tr_cells_equal(tr_sample_at(sample, row, column).text, first)) return true;
    return false;
}

static bool names_level(tr_cell label)
{
    return tr_is_listed("ticker tickers symbol symbols ", label);
}

/* Where a row of tickers names itself: in its first cell, unless the columns were reversed. */
static size_t level_column(const tr_sample *sample, const tr_sample_row *row)
{
    bool is_last = row->filled && names_level(tr_sample_at(sample, row, row->filled - 1).text);
    return is_last && !names_level(tr_sample_at(sample, row, 0).text) ? row->filled - 1 : 0;
}

/* One unit cannot be that of prices and volumes alike, but one ticker can. */
static bool has_one_ticker(const tr_sample *sample, const tr_sample_row *header,
                           const tr_sample_row *row)
{
    tr_cell last = tr_sample_at(sample, row, row->filled - 1).text;
    bool has_volume = false;
    for (size_t column = 0; column < row->filled; column++) {
        tr_cell cell = tr_sample_at(sample, row, column).text;
        if (!cell.length) continue;
        if (!tr_cells_equal(cell, last)) return false;
        has_volume |= tr_role_of(tr_sample_at(sample, header, column).text) == TR_VOLUME;
    }
    return has_volume && !row->values && row->filled > 2;
}

/* pandas writes a row for each level of its columns, and names the levels above its index. A time
 * that was made a column has no ticker. */
static bool gives_tickers(const tr_sample *sample, size_t header, size_t candidate)
{
    if (candidate >= sample->row_count) return false;
    const tr_sample_row *names = &sample->rows[header];
    const tr_sample_row *row = &sample->rows[candidate];
    tr_cell label = tr_sample_at(sample, row, level_column(sample, row)).text;
    if (row->filled != names->filled || row->filled < 2) return false;
    for (size_t column = 1; column < row->filled; column++) {
        if (tr_sample_at(sample, row, column).text.length) continue;
        tr_role role = tr_role_of(tr_sample_at(sample, names, column).text);
        if (role != TR_TIME && role != TR_DATE) return false;
    }
    if (label.length) return names_level(label);
    return repeats_a_name(sample, names) || has_one_ticker(sample, names, row) ||
           (!row->values && !tr_sample_at(sample, names, 0).text.length);
}

/* Sets the header and any row of tickers beside it, and gives the row after them. */
static size_t set_header(tr_sample *sample, size_t header)
{
    sample->header = &sample->rows[header];
    if (gives_tickers(sample, header, header + 1)) {
        sample->tickers = sample->header + 1;
        return header + 2;
    }
    if (!gives_tickers(sample, header, header - 1)) return header + 1;
    const tr_sample_row *above = sample->header - 1;
    bool names_are_above = tr_role_of(tr_sample_at(sample, above, 1).text) <= TR_ADJUSTED &&
                           !roles_named(sample, sample->header);
    sample->tickers = names_are_above ? sample->header : above;
    if (names_are_above) sample->header = above;
    return header + 1;
}

/* Rows of units and the like have no digits. */
static size_t first_under(tr_sample *sample, size_t header)
{
    size_t first = set_header(sample, header);
    for (size_t skipped = 0; skipped < MOST_ROWS_UNDER_HEADER; skipped++, first++) {
        if (first == sample->row_count || sample->rows[first].fault) break;
        for (size_t column = 0; column < sample->rows[first].filled; column++)
            if (tr_has_digit(tr_sample_at(sample, &sample->rows[first], column).text)) return first;
    }
    return first;
}

static void set_data(tr_sample *sample, size_t first)
{
    size_t by_width = usual_row(sample, first, false);
    size_t by_filled = usual_row(sample, first, true);
    sample->data = sample->rows + first;
    sample->data_count = sample->row_count - first;
    sample->width = by_width == NO_ROW ? 0 : sample->rows[by_width].count;
    sample->filled = by_filled == NO_ROW ? 0 : sample->rows[by_filled].filled;
}

void tr_sample_set_header(tr_sample *sample, size_t header)
{
    set_data(sample, first_under(sample, header));
    if (sample->tickers) sample->index_column = level_column(sample, sample->tickers);
}

static bool locate_table(tr_sample *sample, const tr_head *head, tr_error *err)
{
    sample->header = sample->tickers = NULL;
    size_t usual_at = usual_row(sample, 0, false);
    pattern usual = {0};
    if (usual_at != NO_ROW)
        usual =
            (pattern){true, &sample->rows[usual_at], time_column(sample, &sample->rows[usual_at])};
    size_t first = sample->row_count;
    size_t header = named_header(sample, &usual);
    if (header == NO_ROW && usual.exists) header = unnamed_header(sample, &usual, &first);
    if (header == NO_ROW && first && usual.exists &&
        !recut_header(sample, head, first - 1, &header, err))
        return false;
    if (header == NO_ROW)
        set_data(sample, first);
    else
        tr_sample_set_header(sample, header);
    return true;
}

/* Under spaces, a date and its clock are two cells, though the header may have one name. */
static bool has_parted_clock(const tr_sample *sample)
{
    if (!sample->header || !sample->data_count || sample->header->count + 1 != sample->width)
        return false;
    size_t column = time_column(sample, sample->data);
    return column != NO_COLUMN && tr_data_at(sample, 0, column + 1).kind == TR_DATE_TIME;
}

bool tr_sample_locate(tr_sample *sample, const tr_head *head, tr_dialect *dialect, tr_error *err)
{
    if (!sample->rows) return true;
    if (!dialect->delimiter) {
        set_data(sample, 0);
        return true;
    }
    if (!locate_table(sample, head, err)) return false;
    dialect->joins_clock = dialect->delimiter == ' ' && has_parted_clock(sample);
    return !dialect->joins_clock || (tr_sample_recut(sample, head, dialect, SIZE_MAX, err) &&
                                     locate_table(sample, head, err));
}
