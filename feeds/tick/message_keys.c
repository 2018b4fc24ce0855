#include "feeds/tick/message_keys.h"

#include "engine/base/memory.h"
#include "engine/base/symbols.h"
#include "feeds/tick/names.h"

#include <limits.h>
#include <stdlib.h>

/* A feed whose keys never repeat must not fill memory. */
enum { MOST_KEYS = 4096, MOST_PATHS = TR_MESSAGE_CELLS + TR_FEED_VENDORS * (TR_USUAL_CELLS + 1) };

/* Path 0 never has a value. */
enum { NO_PATH, NO_CELL = TR_USUAL_CELLS, TIME_NS_RANK = 0, UNSEEN = INT_MAX };

/* The cell that a key's name suggests. Of two keys for one cell, the smaller rank wins. */
typedef struct {
    size_t cell;
    int rank;
} suggestion;

typedef struct {
    suggestion usual;
    size_t path; /* its place in `values`, if --columns or a vendor names it */
} key;

/* A vendor's row, with its keys looked up. */
typedef struct {
    size_t paths[TR_USUAL_CELLS];
    size_t type;
    int price_rank, day_volume_rank;
} vendor_keys;

struct tr_message_keys {
    const tr_feed_vendor *asked;
    tr_symbols *names; /* numbers the known keys */
    key *known;
    size_t known_capacity;
    size_t path_count;
    size_t chosen[TR_MESSAGE_CELLS];
    vendor_keys vendors[TR_FEED_VENDORS];

    /* Of the message in hand. */
    tr_cell values[1 + MOST_PATHS];
    tr_cell usual[TR_USUAL_CELLS + 1];
    int ranks[TR_USUAL_CELLS + 1];
};

static suggestion suggest(tr_cell name)
{
    /* Publishers rely on this order, so these come before the other names that files know. The
     * first has TIME_NS_RANK. */
    static const char *const promised[TR_USUAL_CELLS] = {
        [TR_CELL_TIME] = "timens time timestamp ts datetime date t ",
        [TR_CELL_SYMBOL] = "symbol ticker sym code name s ",
        [TR_CELL_PRICE] = "price ltp last close p ",
        [TR_CELL_SIZE] = ("size amount " TR_SIZE_NAMES "volume q "),
        [TR_CELL_BID] = "bid ",
        [TR_CELL_ASK] = "ask "};
    /* Of two roles for one cell, the first wins: beside a price, a close is mostly yesterday's. */
    static const struct {
        tr_role role;
        size_t cell;
    } roles[] = {{TR_TIME, TR_CELL_TIME},   {TR_DATE, TR_CELL_TIME},   {TR_SYMBOL, TR_CELL_SYMBOL},
                 {TR_PRICE, TR_CELL_PRICE}, {TR_CLOSE, TR_CELL_PRICE}, {TR_VOLUME, TR_CELL_SIZE},
                 {TR_BID, TR_CELL_BID},     {TR_ASK, TR_CELL_ASK}};
    tr_folded word = tr_fold(name);
    bool is_plain = tr_is_letter(*name.text) && !memchr(name.text, '%', name.length);
    for (size_t cell = 0; is_plain && cell < TR_USUAL_CELLS; cell++) {
        int place = tr_word_place(promised[cell], word.text);
        if (place >= 0) return (suggestion){cell, place};
    }
    /* Only a sample of values could show that a vague or partly known name means what it seems.
     * Beside Polygon's bp and ap, `q` is a sequence number. */
    if (tr_word_place("id data day dt month bp ap ", word.text) >= 0)
        return (suggestion){NO_CELL, 0};
    tr_ranks ranks = tr_rank_name(name);
    for (size_t i = 0; i < TR_COUNT(roles); i++) {
        int rank = ranks.of[roles[i].role];
        if (rank >= 0 && rank < TR_LOOSE_RANK)
            return (suggestion){roles[i].cell, (int)(i + 1) * TR_LOOSE_RANK + rank};
    }
    return (suggestion){NO_CELL, 0};
}

static key *learn(tr_message_keys *keys, tr_cell name, tr_error *err)
{
    uint32_t number;
    size_t count = tr_symbols_count(keys->names);
    if (!TR_GROW(keys->known, keys->known_capacity, count + 1, err) ||
        !tr_symbols_intern(keys->names, name.text, name.length, &number, err))
        return NULL;
    if (number == count) keys->known[number] = (key){suggest(name), NO_PATH};
    return &keys->known[number];
}

static bool watch(tr_message_keys *keys, tr_cell name, size_t *path, tr_error *err)
{
    key *watched = learn(keys, name, err);
    if (!watched) return false;
    if (watched->path == NO_PATH && keys->path_count == MOST_PATHS)
        return tr_fail_usage(err, "--columns names too many keys");
    if (watched->path == NO_PATH) watched->path = ++keys->path_count;
    *path = watched->path;
    return true;
}

static bool look_up_vendor(tr_message_keys *keys, const tr_feed_vendor *vendor, vendor_keys *out,
                           tr_error *err)
{
    for (size_t cell = 0; cell < TR_USUAL_CELLS; cell++)
        if (vendor->paths[cell] &&
            !watch(keys, tr_cell_of(vendor->paths[cell]), &out->paths[cell], err))
            return false;
    if (vendor->price_key) {
        out->price_rank = suggest(tr_cell_of(vendor->price_key)).rank;
        out->day_volume_rank = suggest(tr_cell_of(vendor->day_volume_key)).rank;
    }
    return !vendor->type_key || watch(keys, tr_cell_of(vendor->type_key), &out->type, err);
}

tr_message_keys *tr_message_keys_new(const tr_feed_vendor *asked, tr_error *err)
{
    tr_message_keys *keys = tr_allocate(sizeof *keys, err);
    bool ok = keys && (keys->names = tr_symbols_new(err));
    if (ok) keys->asked = asked;
    for (size_t i = 0; ok && i < TR_FEED_VENDORS; i++)
        ok = look_up_vendor(keys, &tr_feed_vendors[i], &keys->vendors[i], err);
    if (ok) return keys;
    tr_message_keys_free(keys);
    return NULL;
}

void tr_message_keys_free(tr_message_keys *keys)
{
    if (!keys) return;
    tr_symbols_free(keys->names);
    free(keys->known);
    free(keys);
}

bool tr_message_keys_choose(tr_message_keys *keys, size_t cell, tr_cell path, tr_error *err)
{
    return watch(keys, path, &keys->chosen[cell], err);
}

void tr_message_begin(tr_message_keys *keys)
{
    memset(keys->values + 1, 0, keys->path_count * sizeof *keys->values);
    memset(keys->usual, 0, sizeof keys->usual);
    for (size_t cell = 0; cell < TR_USUAL_CELLS; cell++)
        keys->ranks[cell] = UNSEEN;
}

bool tr_message_take(tr_message_keys *keys, tr_cell path, bool is_nested, tr_cell value,
                     tr_error *err)
{
    uint32_t number;
    key found;
    if (tr_symbols_find(keys->names, path.text, path.length, &number)) {
        found = keys->known[number];
    } else if (is_nested || !path.length || memchr(path.text, '\0', path.length)) {
        return true;
    } else {
        if (tr_symbols_count(keys->names) < MOST_KEYS && !learn(keys, path, err)) return false;
        found = (key){suggest(path), NO_PATH};
    }
    /* A null number is undefined, as in a file. A null time or symbol yields to a lesser key. */
    if (!value.text && found.usual.cell < TR_CELL_PRICE) return true;
    if (found.path != NO_PATH) keys->values[found.path] = value;
    if (is_nested || found.usual.rank >= keys->ranks[found.usual.cell]) return true;
    keys->ranks[found.usual.cell] = found.usual.rank;
    keys->usual[found.usual.cell] = value;
    return true;
}

static bool apply_vendor(const tr_message_keys *keys, size_t index, tr_message *out, tr_error *why)
{
    const tr_feed_vendor *vendor = &tr_feed_vendors[index];
    const vendor_keys *own = &keys->vendors[index];
    if (vendor->price_key && keys->ranks[TR_CELL_PRICE] == own->price_rank &&
        keys->ranks[TR_CELL_SIZE] == own->day_volume_rank && keys->chosen[TR_CELL_SIZE] == NO_PATH)
        out->cells[TR_CELL_SIZE] = (tr_cell){0};
    if (!vendor->type_key) return true;
    tr_cell type = keys->values[own->type];
    bool seems_own =
        type.text && keys->values[own->paths[TR_CELL_TIME]].text && !out->cells[TR_CELL_PRICE].text;
    if (vendor != keys->asked && !seems_own) return true;
    if (!type.text || !tr_cells_equal(type, tr_cell_of(vendor->tick_type)))
        return tr_fail(why, "the %s is not %s", vendor->type_key, vendor->tick_type);
    for (size_t cell = 0; cell < TR_USUAL_CELLS; cell++)
        if (own->paths[cell] != NO_PATH) out->cells[cell] = keys->values[own->paths[cell]];
    return true;
}

bool tr_message_finish(const tr_message_keys *keys, tr_cell topic, size_t count, tr_message *out,
                       tr_error *why)
{
    const size_t *chosen = keys->chosen;
    for (size_t cell = 0; cell < count; cell++)
        out->cells[cell] = chosen[cell] == NO_PATH && cell < TR_USUAL_CELLS
                               ? keys->usual[cell]
                               : keys->values[chosen[cell]];
    out->time_is_ns = keys->ranks[TR_CELL_TIME] == TIME_NS_RANK &&
                      out->cells[TR_CELL_TIME].text == keys->usual[TR_CELL_TIME].text;
    for (size_t i = 0; i < TR_FEED_VENDORS; i++)
        if (!apply_vendor(keys, i, out, why)) return false;
    /* The topic comes after the promised keys, and before the others. */
    if (topic.length && keys->ranks[TR_CELL_SYMBOL] >= TR_LOOSE_RANK &&
        chosen[TR_CELL_SYMBOL] == NO_PATH)
        out->cells[TR_CELL_SYMBOL] = topic;
    return out->cells[TR_CELL_TIME].text || chosen[TR_CELL_TIME] == NO_PATH ||
           tr_fail(why, "there is no time");
}
