/* What is known of vendors' files and messages, beyond the usual names. */
#ifndef TR_VENDORS_H
#define TR_VENDORS_H

#include "feeds/tick/times.h"
#include "feeds/tick/words.h"

enum {
    TR_ASKED_ONLY = 1,      /* used only under --format */
    TR_MS_OF_DAY = 2,       /* times are milliseconds into the date in the file's name */
    TR_CARRIES_QUOTES = 4,  /* a side of the quote that is left out, or 0, has not changed */
    TR_TRADES_BY_ACTION = 8 /* price and size are a trade's only where `action` is T */
};

typedef struct {
    const char *name;
    /* Known by these words of its header, folded and each followed by a space... */
    const char *header;
    /* ...or, having none, by fitting these columns. Each holds numbers, except that `time` is a
     * time, ' marks text, @ another time, - anything, and ... any further columns. */
    const char *columns;
    const char *file_name; /* a pattern whose first group is the symbol */
    int scale;             /* prices written as whole numbers are scaled by this power of ten */
    int traits;
    tr_date_order order;
} tr_vendor;

/* In the order of trying. Ends with a NULL name. */
extern const tr_vendor tr_vendors[];

/* "binance" names all of binance-klines, binance-trades and so on. */
bool tr_vendor_is(const tr_vendor *vendor, const char *format);
bool tr_vendor_check(const char *format, tr_error *err);

/* Whether it is `trades` or `quotes`. With no header, only their values tell those apart. */
bool tr_names_plain_ticks(const char *format);

/* The cells of a feed's message. Any further fields follow these. */
enum {
    TR_CELL_TIME,
    TR_CELL_SYMBOL,
    TR_CELL_PRICE,
    TR_CELL_SIZE,
    TR_CELL_BID,
    TR_CELL_ASK,
    TR_USUAL_CELLS
};

typedef enum { TR_ANY_SYNTAX, TR_CSV_LINES, TR_DWX_LINES, TR_JSON } tr_syntax;

typedef struct {
    const char *name;
    tr_syntax syntax;
    /* Paths to its cells. A message with no usual price is this vendor's if it has that of the time
     * and the `type_key`. */
    const char *paths[TR_USUAL_CELLS];
    const char *type_key, *tick_type; /* a message is a tick only if that key has this value */
    const char *price_key, *day_volume_key; /* beside that price, this is no tick's size */
} tr_feed_vendor;

#define TR_FEED_VENDORS 7
extern const tr_feed_vendor tr_feed_vendors[TR_FEED_VENDORS];

/* NULL names the first. Fails with NULL. */
const tr_feed_vendor *tr_feed_vendor_named(const char *format, tr_error *err);

#endif
