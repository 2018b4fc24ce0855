#include "engine/store/research/details.h"

#include "engine/base/memory.h"

#include <stdlib.h>

/* Enough for every core, and not a power of two, at which the columns would share a cache set. */
enum { MOST_ROWS = 100000, MOST_COLUMNS = 11, MOST_TRIP_BYTES = 64 << 20 };

typedef union tr_detail_cell {
    double real;
    int64_t integer;
    const char *text;
} cell;

#define REAL(x) ((cell){.real = tr_finite(x)})
#define INTEGER(x) ((cell){.integer = (int64_t)(x)})
#define TEXT(x) ((cell){.text = (x)})

typedef enum { POSITIONS, FILLS, TRIPS, KINDS } kind;

/* Each letter is a column's type: integer, optional integer, real or text. */
static const struct {
    const char *name, *types;
} kinds[KINDS] = {
    {"positions", "iitrrrri"}, {"fills", "iitirrrri"}, {"round_trips", "iitirorirrt"}};

static const tr_bulk_type type_of[] = {['i'] = TR_BULK_INT64,
                                       ['o'] = TR_BULK_OPTIONAL_INT64,
                                       ['r'] = TR_BULK_REAL,
                                       ['t'] = TR_BULK_TEXT};

typedef struct {
    tr_detail_key key;
    tr_trip_record record;
} trip;

static int compare_keys(const void *first, const void *second)
{
    const tr_detail_key *a = first, *b = second;
    if (a->set != b->set) return a->set < b->set ? -1 : 1;
    if (a->time_ns != b->time_ns) return a->time_ns < b->time_ns ? -1 : 1;
    return strcmp(a->symbol, b->symbol);
}

static bool store_rows(tr_details *details, kind of, tr_error *err)
{
    struct tr_detail_table *table = &details->tables[of];
    const char *types = kinds[of].types;
    tr_bulk_column columns[MOST_COLUMNS];
    tr_bulk_rows rows = {table->count, NULL, strlen(types), .columns = columns};
    for (size_t i = 0; i < rows.column_count; i++)
        columns[i] = (tr_bulk_column){type_of[(size_t)types[i]], table->cells + i * MOST_ROWS};
    table->count = 0;
    return rows.count == 0 || tr_bulk_add(&table->bulk, &rows, err);
}

static bool flush(tr_details *details, kind of, tr_error *err)
{
    return !details->tables[of].cells ||
           (store_rows(details, of, err) && tr_bulk_flush(&details->tables[of].bulk, err));
}

/* Memory that is not zeroed costs nothing until it is used. */
static bool open_table(tr_details *details, kind of, tr_error *err)
{
    struct tr_detail_table *table = &details->tables[of];
    size_t count = strlen(kinds[of].types);
    if (!(table->cells = malloc(count * MOST_ROWS * sizeof(cell)))) return tr_fail_memory(err);
    return tr_bulk_open(&table->bulk, details->run, kinds[of].name, TR_BY_COLUMNS, count, err);
}

/* Pages take only short symbols, in the order of the table's key. SQLite takes the rest. */
static inline bool add_row(tr_details *details, kind of, tr_detail_key key, const cell *cells,
                           size_t count, tr_error *err)
{
    struct tr_detail_table *table = &details->tables[of];
    if (!table->cells && !open_table(details, of, err)) return false;
    bool suits =
        !table->bulk.pages || (strlen(key.symbol) <= TR_MAX_PAGE_TEXT_BYTES &&
                               (!table->last.symbol || compare_keys(&table->last, &key) < 0));
    if (!suits && !flush(details, of, err)) return false;
    table->last = key;
    for (size_t i = 0; i < count; i++)
        table->cells[i * MOST_ROWS + table->count] = cells[i];
    return ++table->count < MOST_ROWS || store_rows(details, of, err);
}

static bool add_position(tr_details *details, size_t set, const tr_holding_record *holding,
                         tr_error *err)
{
    const tr_fill_record *trade = &holding->trade;
    const cell cells[] = {INTEGER(set + 1),           INTEGER(trade->time_ns),
                          TEXT(trade->symbol),        REAL(holding->weight),
                          REAL(trade->weight_change), REAL(trade->value),
                          REAL(trade->price),         INTEGER(trade->reason == TR_REASON_STALE)};
    return add_row(details, POSITIONS, (tr_detail_key){set, trade->time_ns, trade->symbol}, cells,
                   TR_COUNT(cells), err);
}

static bool add_fill(tr_details *details, size_t set, const tr_fill_record *fill, tr_error *err)
{
    const cell cells[] = {
        INTEGER(set + 1),      INTEGER(fill->time_ns),    TEXT(fill->symbol),
        INTEGER(fill->reason), REAL(fill->weight_change), REAL(fill->value),
        REAL(fill->price),     REAL(fill->cost),          INTEGER(fill->reason == TR_REASON_STALE)};
    return add_row(details, FILLS, (tr_detail_key){set, fill->time_ns, fill->symbol}, cells,
                   TR_COUNT(cells), err);
}

static bool add_trip(tr_details *details, const trip *own, tr_error *err)
{
    const tr_trip_record *it = &own->record;
    bool is_open = it->reason == TR_REASON_OPEN;
    const cell cells[] = {INTEGER(own->key.set + 1),
                          INTEGER(it->entry_ns),
                          TEXT(it->symbol),
                          INTEGER(it->side),
                          REAL(it->entry_price),
                          INTEGER(is_open ? INT64_MIN : it->exit_ns),
                          REAL(is_open ? TR_NAN : it->exit_price),
                          INTEGER(it->bars),
                          REAL(it->pnl),
                          REAL(it->pnl / it->amount),
                          TEXT(tr_reason_names[it->reason])};
    return add_row(details, TRIPS, own->key, cells, TR_COUNT(cells), err);
}

/* Trips come in the order of their exits, and are kept in that of their entries. */
static bool add_trips(tr_details *details, tr_error *err)
{
    tr_bytes *trips = &details->trips;
    if (trips->length) qsort(trips->data, trips->length / sizeof(trip), sizeof(trip), compare_keys);
    TR_EACH_RECORD (trip, own, *trips)
        if (!add_trip(details, own, err)) return false;
    tr_bytes_clear(trips);
    return true;
}

bool tr_details_add(tr_details *details, tr_run *run, const tr_records *records, tr_error *err)
{
    size_t set = records->set;
    details->run = run;
    TR_EACH_RECORD (tr_holding_record, holding, records->holdings)
        if (!add_position(details, set, holding, err)) return false;
    TR_EACH_RECORD (tr_fill_record, fill, records->fills)
        if (records->stores_fills && !add_fill(details, set, fill, err)) return false;
    TR_EACH_RECORD (tr_trip_record, record, records->trips)
        TR_RECORD(details->trips, trip, {set, record->entry_ns, record->symbol}, *record);
    return tr_bytes_ok(&details->trips, err) &&
           (details->trips.length < MOST_TRIP_BYTES || add_trips(details, err));
}

bool tr_details_end(tr_details *details, bool ok, tr_error *err)
{
    ok = ok && add_trips(details, err);
    for (kind of = 0; of < KINDS; of++) {
        ok = ok && flush(details, of, err);
        tr_bulk_close(&details->tables[of].bulk);
        free(details->tables[of].cells);
    }
    tr_bytes_free(&details->trips);
    *details = (tr_details){0};
    return ok;
}
