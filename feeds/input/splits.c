#include "feeds/input/splits.h"

#include "engine/base/marks.h"
#include "engine/base/memory.h"
#include "feeds/file/parse/text_reader.h"

#include <stdlib.h>
#include <xxhash.h>

enum { MOST_OLD_SHARES = 1000 };

typedef struct {
    uint32_t symbol;
    size_t place; /* in the file */
    int64_t time_ns;
    /* Its own shares at first, and then those of all splits from it on. */
    double new_shares;
    double old_shares;
} split;

typedef struct {
    size_t begin;
    size_t end;
} range;

struct tr_splits {
    const tr_reading *reading;
    tr_symbols *listed;
    split *items; /* by symbol and time */
    size_t count;
    size_t capacity;
    range *ranges; /* by listed symbol, and then one that is empty */
    bool *is_used; /* likewise; apart, as other threads read the ranges */
    tr_split_finder finder;
    tr_batch adjusted;
    tr_counted footers, no_ratio;
};

/* Whole numbers of shares, where there are any, keep a ratio such as 1:3 exact. */
static void find_shares(double ratio, split *out)
{
    out->new_shares = ratio;
    out->old_shares = 1;
    for (int old_shares = MOST_OLD_SHARES; old_shares > 0; old_shares--) {
        double new_shares = round(ratio * old_shares);
        if (new_shares / old_shares != ratio) continue;
        out->new_shares = new_shares;
        out->old_shares = old_shares;
    }
}

static bool add_splits(void *context, const tr_batch *rows, tr_error *err)
{
    tr_splits *splits = context;
    if (!TR_GROW(splits->items, splits->capacity, splits->count + rows->count, err)) return false;
    for (size_t i = 0; i < rows->count; i++, splits->count++) {
        split *added = &splits->items[splits->count];
        *added =
            (split){.symbol = rows->symbol[i], .place = splits->count, .time_ns = rows->time_ns[i]};
        find_shares(tr_value_double(tr_batch_field(rows, 0)[i]), added);
    }
    return true;
}

static int by_symbol_and_time(const void *left, const void *right)
{
    const split *a = left, *b = right;
    if (a->symbol != b->symbol) return a->symbol < b->symbol ? -1 : 1;
    if (a->time_ns != b->time_ns) return a->time_ns < b->time_ns ? -1 : 1;
    return a->place < b->place ? -1 : a->place > b->place;
}

static bool index_splits(tr_splits *splits, tr_error *err)
{
    splits->ranges = calloc(tr_symbols_count(splits->listed) + 1, sizeof *splits->ranges);
    splits->is_used = calloc(tr_symbols_count(splits->listed) + 1, sizeof *splits->is_used);
    if (!splits->ranges || !splits->is_used) return tr_fail_memory(err);
    if (splits->count)
        qsort(splits->items, splits->count, sizeof *splits->items, by_symbol_and_time);
    for (size_t i = splits->count; i-- > 0;) {
        split *item = &splits->items[i];
        range *own = &splits->ranges[item->symbol];
        own->begin = i;
        if (!own->end) {
            own->end = i + 1;
            continue;
        }
        /* Of a split that is listed twice, the last counts. */
        bool repeats = item->time_ns == item[1].time_ns;
        item->new_shares = (repeats ? 1 : item->new_shares) * item[1].new_shares;
        item->old_shares = (repeats ? 1 : item->old_shares) * item[1].old_shares;
    }
    return true;
}

/* Of the bytes as they are stored. A zip archive counts once, whatever its members. */
static bool hash_files(const tr_files *files, uint64_t *hash, tr_error *err)
{
    XXH3_state_t *state = XXH3_createState();
    if (!state) return tr_fail_memory(err);
    XXH3_64bits_reset(state);
    bool ok = true;
    const char *last = "";
    for (const tr_file *file = files->items; files->count && file < files->items + files->count;
         file++) {
        const char *path = file->archive ? file->archive : file->name;
        if (file->unrelated || strcmp(path, last) == 0) continue;
        last = path;
        char piece[16384];
        for (size_t at = 0, got = 1; ok && got; at += got)
            if ((ok = tr_file_read(file, at, piece, sizeof piece, &got, err)))
                XXH3_64bits_update(state, piece, got);
    }
    *hash = XXH3_64bits_digest(state);
    XXH3_freeState(state);
    return ok;
}

static bool read_file(const tr_file *file, tr_account *account, tr_error *err)
{
    tr_detected detected = {.file = file};
    bool ok = (tr_detect(&detected, account->reading, err) || tr_wrap_file(err, file->name)) &&
              (detected.format.shape == TR_LONG ||
               tr_fail(err, "it needs the columns date, symbol and ratio")) &&
              tr_detected_settle(&detected, TR_ORDER_UNKNOWN, TR_MARK_UNKNOWN, err) &&
              tr_tables_read(&(const tr_detected *){&detected}, 1, account, err);
    tr_detected_free(&detected);
    return ok;
}

/* A split's ratio comes as the close. */
static bool read_files(tr_splits *splits, const tr_files *files, bool are_daily, tr_error *err)
{
    const tr_reading *input = splits->reading;
    tr_reading reading = {.ticks = {splits->listed, input->ticks.calendar, .of_splits = true},
                          .asked = {.date_order = input->asked.date_order,
                                    .stamp = are_daily ? TR_STAMP_DATE : TR_STAMP_START,
                                    .threads = 1}};
    tr_layout layout = {.field_count = 1, .names = {"close"}};
    tr_input_reader reader = {&layout, .on_rows = add_splits, .context = splits};
    tr_account account = {&reading, .reader = &reader};
    bool ok = true;
    for (size_t i = 0; ok && i < files->count; i++)
        ok = files->items[i].unrelated || read_file(&files->items[i], &account, err);
    splits->footers = account.footers;
    splits->no_ratio = account.no_price;
    tr_account_free(&account);
    return ok;
}

tr_splits *tr_splits_load(const char *path, const tr_reading *reading, bool are_daily,
                          uint64_t *hash, tr_error *err)
{
    tr_splits *splits = tr_allocate(sizeof *splits, err);
    if (!splits) return NULL;
    splits->reading = reading;
    tr_files files = {0};
    bool ok = (splits->listed = tr_symbols_new(err)) && tr_files_add(&files, path, err) &&
              read_files(splits, &files, are_daily, err) && hash_files(&files, hash, err);
    tr_files_free(&files);
    if (ok && index_splits(splits, err)) return splits;
    tr_wrap(err, "--splits");
    tr_splits_free(splits);
    return NULL;
}

void tr_splits_move_to_midnight(tr_splits *splits, int64_t offset_ns)
{
    for (split *item = splits->items; splits->count && item < splits->items + splits->count; item++)
        item->time_ns =
            tr_calendar_day(splits->reading->ticks.calendar, item->time_ns) * TR_DAY_NS - offset_ns;
}

void tr_splits_free(tr_splits *splits)
{
    if (!splits) return;
    tr_symbols_free(splits->listed);
    tr_batch_free(&splits->adjusted);
    free(splits->items);
    free(splits->ranges);
    free(splits->is_used);
    free(splits->finder.range_of);
    free(splits);
}

static bool learn_symbols(const tr_splits *splits, tr_split_finder *finder, tr_error *err)
{
    const tr_symbols *symbols = splits->reading->ticks.symbols;
    size_t count = tr_symbols_count(symbols);
    if (!TR_GROW(finder->range_of, finder->capacity, count, err)) return false;
    for (; finder->known < count; finder->known++) {
        const char *name = tr_symbols_name(symbols, (uint32_t)finder->known);
        uint32_t *listed = &finder->range_of[finder->known];
        if (!tr_symbols_find(splits->listed, name, strlen(name), listed))
            *listed = (uint32_t)tr_symbols_count(splits->listed);
    }
    return true;
}

/* Rounds once, for a decimal and whole numbers of shares. */
static tr_value times_ratio(tr_value value, double above, double below)
{
    if (!tr_value_is_decimal(value))
        return tr_value_from_double(tr_value_double(value) * above / below);
    return tr_value_from_double((double)tr_value_digits(value) * above /
                                (tr_power_of_ten[tr_value_scale(value)] * below));
}

bool tr_splits_adjust(const tr_splits *splits, tr_split_finder *finder, const tr_layout *layout,
                      const tr_batch *rows, tr_error *err)
{
    if (!rows->count) return true;
    if (!learn_symbols(splits, finder, err)) return false;
    tr_value *fields[TR_FIELD_ROLES];
    tr_value *day_volume = tr_field_if(rows, tr_layout_find(layout, TR_DAY_VOLUME_MARK));
    tr_value *raw_close = tr_field_if(rows, tr_layout_find(layout, "raw_close"));
    for (size_t role = 0; role < TR_FIELD_ROLES; role++)
        fields[role] = tr_field_if(rows, tr_layout_find(layout, tr_role_names[role]));
    if (raw_close && fields[TR_CLOSE])
        memcpy(raw_close, fields[TR_CLOSE], rows->count * sizeof *raw_close);
    for (size_t row = 0; row < rows->count; row++) {
        const range *own = &splits->ranges[finder->range_of[rows->symbol[row]]];
        size_t next = own->begin;
        while (next < own->end && splits->items[next].time_ns <= rows->time_ns[row])
            next++;
        if (next == own->end) continue;
        const split *by = &splits->items[next];
        if (day_volume)
            day_volume[row] = times_ratio(day_volume[row], by->new_shares, by->old_shares);
        for (size_t role = 0; role < TR_FIELD_ROLES; role++) {
            if (!fields[role]) continue;
            tr_value *value = &fields[role][row];
            *value = role == TR_VOLUME ? times_ratio(*value, by->new_shares, by->old_shares)
                                       : times_ratio(*value, by->old_shares, by->new_shares);
        }
    }
    return true;
}

const tr_batch *tr_splits_apply(tr_splits *splits, const tr_layout *layout, const tr_batch *rows,
                                tr_error *err)
{
    tr_batch *out = &splits->adjusted;
    out->count = 0;
    if (!tr_batch_append(out, rows, err) ||
        !tr_splits_adjust(splits, &splits->finder, layout, out, err))
        return NULL;
    for (size_t row = 0; row < out->count; row++)
        splits->is_used[splits->finder.range_of[out->symbol[row]]] = true;
    return out;
}

bool tr_splits_meet(tr_splits *splits, const tr_partial_bars *partial, tr_error *err)
{
    if (!learn_symbols(splits, &splits->finder, err)) return false;
    for (size_t i = 0; i < partial->resumption_count; i++)
        splits->is_used[splits->finder.range_of[partial->resumptions[i].symbol]] = true;
    return true;
}

bool tr_splits_report(const tr_splits *splits, tr_notes *notes, tr_error *err)
{
    tr_counted unused = {0};
    for (uint32_t i = 0; i < tr_symbols_count(splits->listed); i++)
        tr_count(&unused, !splits->is_used[i], "%s",
                 tr_show_text(tr_symbols_name(splits->listed, i)).text);
    return tr_note_counted(notes, "footer_lines", &splits->footers,
                           "lines passed over after the splits", err) &&
           tr_note_counted(notes, "no_ratio", &splits->no_ratio,
                           "splits left out for having no ratio", err) &&
           tr_notes_add(notes, "unused_splits", unused.count, err,
                        "symbols in --splits that the input lacks: %llu, such as %s",
                        (unsigned long long)unused.count, unused.first);
}
