#include "engine/join/groups.h"

#include "engine/base/memory.h"
#include "engine/join/table.h"

#include <stdlib.h>
#include <string.h>

#define NO_GROUP UINT32_MAX

enum { EXAMPLES = 3 };

/* From this time on, a symbol of the file is in this group. */
typedef struct {
    int64_t from_ns;
    uint32_t listed;
    uint32_t group;
    size_t line;
} membership;

/* What a symbol of the input was last found to be in. Zeroed, it holds for no time. */
typedef struct {
    int64_t from_ns, until_ns;
    double group;
    bool missed;
} finding;

typedef struct {
    char *name; /* owns the text that `path` and `column` point into */
    const char *path, *column;
    tr_symbols *listed, *labels;
    membership *entries; /* by symbol, then by time */
    size_t entry_count, entry_capacity;
    finding *findings;
    size_t finding_capacity;
    size_t missed_count;
    uint32_t first_missed[EXAMPLES];
} grouping;

struct tr_groups {
    const tr_symbols *symbols;
    grouping *items;
    size_t count, capacity;
};

typedef struct {
    int symbol, date, label;
    size_t count;
} columns;

static tr_excerpt show(const char *text)
{
    return tr_show(text, strlen(text));
}

/* The first of the names that the header has, in any case, or -1. */
static int find_column(const tr_csv_table *header, const char *const *names, size_t count,
                       int taken)
{
    for (size_t name = 0; name < count; name++)
        for (int i = 0; i < (int)header->cell_count; i++)
            if (i != taken && strcasecmp(header->cells[i], names[name]) == 0) return i;
    return -1;
}

static bool read_header(const grouping *set, const tr_csv_table *header, columns *at, tr_error *err)
{
    static const char *const symbols[] = {"symbol", "ticker", "sym",  "instrument", "ts_code",
                                          "code",   "asset",  "name", "id"};
    static const char *const dates[] = {"date",       "from",  "start", "start_date",
                                        "valid_from", "as_of", "time",  "effective_date"};
    if (header->cell_count == 0) return tr_fail(err, "the file is empty");
    at->count = header->cell_count;
    at->label = find_column(header, &set->column, 1, -1);
    at->symbol = find_column(header, symbols, TR_COUNT(symbols), at->label);
    at->date = find_column(header, dates, TR_COUNT(dates), at->label);
    if (at->label >= 0 && at->symbol >= 0) return true;

    tr_bytes found = {0};
    for (size_t i = 0; i < header->cell_count && found.length < 600; i++)
        tr_bytes_printf(&found, "%s'%s'", i ? ", " : "", show(header->cells[i]).text);
    if (tr_bytes_ok(&found, err))
        tr_fail(err, "no column is named '%s'; the header has %s",
                at->label < 0 ? show(set->column).text : "symbol", found.data);
    tr_bytes_free(&found);
    return false;
}

static bool read_digits(const char **text, int count, int *number)
{
    for (*number = 0; count > 0 && **text >= '0' && **text <= '9'; count--)
        *number = *number * 10 + (*(*text)++ - '0');
    return count == 0;
}

/* YYYY-MM-DD, YYYY/MM/DD or YYYYMMDD, perhaps with the midnight that pandas and SQL add. */
static bool read_date(const char *text, int64_t *days)
{
    int year, month, day, real_year, real_month, real_day;
    if (!read_digits(&text, 4, &year)) return false;
    text += *text == '-' || *text == '/';
    if (!read_digits(&text, 2, &month) || month < 1 || month > 12) return false;
    text += *text == '-' || *text == '/';
    if (!read_digits(&text, 2, &day) || text[strspn(text, " T0:.Z")]) return false;
    *days = tr_days_from_date(year, month, day);
    tr_date_from_days(*days, &real_year, &real_month, &real_day);
    return real_day == day;
}

static bool read_entry(grouping *set, const tr_csv_table *row, columns at,
                       const tr_calendar *calendar, tr_error *err)
{
    membership entry = {.from_ns = INT64_MIN, .group = NO_GROUP, .line = row->line};
    if (row->cell_count != at.count)
        return tr_fail(err, "%zu cells where the header has %zu", row->cell_count, at.count);
    const char *symbol = row->cells[at.symbol], *label = row->cells[at.label];
    if (at.date >= 0) {
        int64_t day;
        if (!read_date(row->cells[at.date], &day))
            return tr_fail(err, "'%s' is not a date such as 2024-01-31",
                           show(row->cells[at.date]).text);
        entry.from_ns = tr_calendar_day_start(calendar, day);
    }
    if (!tr_symbols_intern(set->listed, symbol, strlen(symbol), &entry.listed, err)) return false;
    if (*label && !tr_symbols_intern(set->labels, label, strlen(label), &entry.group, err))
        return tr_wrap(err, "in the column '%s'", show(set->column).text);
    if (!TR_GROW(set->entries, set->entry_capacity, set->entry_count + 1, err)) return false;
    set->entries[set->entry_count++] = entry;
    return true;
}

static bool read_entries(grouping *set, tr_csv_table *table, const tr_calendar *calendar,
                         tr_error *err)
{
    columns at;
    if (!tr_csv_table_next(table, err) || !read_header(set, table, &at, err)) return false;
    while (tr_csv_table_next(table, err)) {
        if (table->cell_count == 0) return true;
        if (!read_entry(set, table, at, calendar, err)) break;
    }
    return false;
}

static int compare_entries(const void *left, const void *right)
{
    const membership *a = left, *b = right;
    if (a->listed != b->listed) return a->listed < b->listed ? -1 : 1;
    if (a->from_ns != b->from_ns) return a->from_ns < b->from_ns ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

static bool sort_entries(grouping *set, tr_error *err)
{
    if (set->entry_count == 0) return tr_fail(err, "%s: no rows", show(set->path).text);
    qsort(set->entries, set->entry_count, sizeof *set->entries, compare_entries);
    for (size_t i = 1; i < set->entry_count; i++) {
        const membership *a = &set->entries[i - 1], *b = a + 1;
        if (a->listed == b->listed && a->from_ns == b->from_ns && a->group != b->group)
            return tr_fail(err, "%s:%zu: line %zu puts %s in another group", show(set->path).text,
                           b->line, a->line, show(tr_symbols_name(set->listed, a->listed)).text);
    }
    return true;
}

static bool load(grouping *set, const char *setting, const tr_calendar *calendar, tr_error *err)
{
    set->name = strdup(setting);
    if (!set->name) return tr_fail_memory(err);
    char *equals = strchr(set->name, '='), *colon = strrchr(set->name, ':');
    if (!equals || !colon || equals == set->name || colon <= equals + 1 || !colon[1])
        return tr_fail_usage(err, "--groups needs NAME=FILE:COLUMN, not '%s'", show(setting).text);
    *equals = *colon = '\0';
    set->path = equals + 1;
    set->column = colon + 1;
    set->listed = tr_symbols_new(err);
    set->labels = tr_symbols_new(err);

    tr_csv_table table = {0};
    bool ok = set->listed && set->labels && tr_csv_table_open(&table, set->path, err) &&
              (read_entries(set, &table, calendar, err) ||
               tr_wrap(err, "%s:%zu", show(set->path).text, table.line));
    tr_csv_table_close(&table);
    return ok && sort_entries(set, err);
}

tr_groups *tr_groups_load(const tr_settings *settings, const tr_symbols *symbols,
                          const tr_calendar *calendar, tr_error *err)
{
    tr_groups *groups = calloc(1, sizeof *groups);
    if (!groups) {
        tr_fail_memory(err);
        return NULL;
    }
    *groups = (tr_groups){.symbols = symbols};
    for (size_t i = 0; i < settings->formulas.groups.count; i++) {
        const char *setting = settings->formulas.groups.items[i].text;
        if (!TR_GROW(groups->items, groups->capacity, groups->count + 1, err) ||
            !load(&groups->items[groups->count++], setting, calendar, err)) {
            tr_groups_free(groups);
            return NULL;
        }
    }
    return groups;
}

void tr_groups_free(tr_groups *groups)
{
    if (!groups) return;
    for (size_t i = 0; i < groups->count; i++) {
        grouping *set = &groups->items[i];
        free(set->name);
        tr_symbols_free(set->listed);
        tr_symbols_free(set->labels);
        free(set->entries);
        free(set->findings);
    }
    free(groups->items);
    free(groups);
}

static void look_up(const grouping *set, const char *name, int64_t time_ns, finding *found)
{
    *found = (finding){INT64_MIN, INT64_MAX, NAN, found->missed};
    membership key = {.from_ns = time_ns, .line = SIZE_MAX};
    if (!tr_symbols_find(set->listed, name, strlen(name), &key.listed)) return;
    size_t later = 0;
    for (size_t end = set->entry_count; later < end;) {
        size_t middle = later + (end - later) / 2;
        if (compare_entries(&set->entries[middle], &key) < 0)
            later = middle + 1;
        else
            end = middle;
    }
    if (later < set->entry_count && set->entries[later].listed == key.listed)
        found->until_ns = set->entries[later].from_ns;
    if (later == 0 || set->entries[later - 1].listed != key.listed) return;
    found->from_ns = set->entries[later - 1].from_ns;
    if (set->entries[later - 1].group != NO_GROUP) found->group = set->entries[later - 1].group;
}

bool tr_groups_fill(tr_groups *groups, size_t index, const tr_batch *rows, double *out,
                    tr_error *err)
{
    grouping *set = &groups->items[index];
    if (!TR_GROW(set->findings, set->finding_capacity, tr_symbols_count(groups->symbols), err))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        uint32_t symbol = rows->symbol[i];
        finding *found = &set->findings[symbol];
        if (rows->time_ns[i] < found->from_ns || rows->time_ns[i] >= found->until_ns) {
            look_up(set, tr_symbols_name(groups->symbols, symbol), rows->time_ns[i], found);
            if (isnan(found->group) && !found->missed) {
                if (set->missed_count < EXAMPLES) set->first_missed[set->missed_count] = symbol;
                set->missed_count++;
                found->missed = true;
            }
        }
        out[i] = found->group;
    }
    return true;
}

static bool report(const tr_groups *groups, const grouping *set, tr_notes *notes, tr_error *err)
{
    if (set->missed_count == 0) return true;
    tr_bytes names = {0};
    for (size_t i = 0; i < tr_min_size(set->missed_count, EXAMPLES); i++)
        tr_bytes_printf(&names, "%s%s", i ? ", " : "",
                        show(tr_symbols_name(groups->symbols, set->first_missed[i])).text);
    bool ok = tr_bytes_ok(&names, err) &&
              tr_notes_add(notes, "symbols_without_group", set->missed_count, err,
                           "symbols with no group in '%s', and undefined there: %zu (%s%s). A list "
                           "of today's members leaves out those that left, which flatters a "
                           "backtest",
                           show(set->name).text, set->missed_count, names.data,
                           set->missed_count > EXAMPLES ? ", ..." : "");
    tr_bytes_free(&names);
    return ok;
}

bool tr_groups_report(const tr_groups *groups, tr_notes *notes, tr_error *err)
{
    for (size_t i = 0; groups && i < groups->count; i++)
        if (!report(groups, &groups->items[i], notes, err)) return false;
    return true;
}
