#include "feeds/tick/vendors.h"

#include <strings.h>

#define OHLC "time,open,high,low,close"
#define BINANCE_NAME \
    "^([A-Z0-9_]+)-([0-9]+[a-z]+|trades|aggTrades|bookTicker)-[0-9]{4}-[0-9]{2}(-[0-9]{2})?$"
#define HISTDATA_NAME "^DAT_[A-Z]+_([A-Z]+)_(M1|T)_[0-9]{4,6}$"
#define DUKASCOPY_NAME "^([A-Z0-9.]+)_(Candlestick|Ticks)_.*[0-9]{4}"
#define LEAN_NAME "^[0-9]{8}_([^_]+)_"
#define LEAN .file_name = LEAN_NAME, .scale = 4, .traits = TR_ASKED_ONLY | TR_MS_OF_DAY

const tr_vendor tr_vendors[] = {
    {"alpha-vantage", .header = "timestamp adjustedclose dividendamount "},
    {"binance-klines", .header = "opentime closetime ", .file_name = BINANCE_NAME},
    {"binance-trades", .header = "id price qty isbuyermaker ", .file_name = BINANCE_NAME},
    {"binance-aggtrades", .header = "aggtradeid transacttime ", .file_name = BINANCE_NAME},
    {"binance-quotes", .header = "bestbidprice transactiontime ", .file_name = BINANCE_NAME},
    {"bybit", .header = "tickdirection "},
    {"cryptodatadownload", .header = "unix date symbol "},
    {"databento", .header = "tsevent rtype ", .scale = 9, .traits = TR_TRADES_BY_ACTION},
    {"dukascopy", .header = "askvolume bidvolume ", .file_name = DUKASCOPY_NAME},
    {"dukascopy", .header = "gmttime ", .file_name = DUKASCOPY_NAME},
    {"dukascopy", .header = "localtime open ", .file_name = DUKASCOPY_NAME},
    {"investing", .header = "date price open vol change "},
    {"metatrader", .header = "date bid ask last flags ", .traits = TR_CARRIES_QUOTES},
    {"metatrader", .header = "date tickvol "},
    {"nasdaq", .header = "date closelast ", .order = TR_MDY},
    {"nse", .header = "symbol series ", .order = TR_DMY},
    {"nse", .header = "tckrsymb clspric "},
    {"okx", .header = "instrumentname createdtime "},
    {"polygon", .header = "ticker windowstart "},
    {"polygon", .header = "ticker siptimestamp "},
    {"stooq", .header = "ticker per openint "},
    {"finam", .header = "ticker per date "},
    {"tardis", .header = "exchange localtimestamp "},
    {"tdx", .header = "日期 开盘 成交额 "},
    {"tradingview", .header = "time plot "},
    {"yahoo", .header = "date adjclose "},

    {"lean-bars", .columns = OHLC ",volume", LEAN},
    {"lean-quote-bars", .columns = "time,-,-,-,bid close,bid_size,-,-,-,ask close,ask_size", LEAN},
    {"lean-quotes", .columns = "time,bid,bid_size,ask,ask_size,...", .file_name = LEAN_NAME,
     .scale = 4, .traits = TR_ASKED_ONLY | TR_MS_OF_DAY | TR_CARRIES_QUOTES},
    {"lean-quotes", .columns = "time,bid,ask", LEAN},
    {"lean-trades", .columns = "time,price,volume,...", LEAN},
    {"binance-klines",
     .columns = OHLC ",volume,@close_time,quote_volume,count,taker_buy_volume,"
                     "taker_buy_quote_volume,-",
     .file_name = BINANCE_NAME},
    {"binance-aggtrades", .columns = "agg_trade_id,price,volume,first_id,last_id,time,'maker,...",
     .file_name = BINANCE_NAME},
    {"binance-trades", .columns = "trade_id,price,volume,quote_volume,time,'maker,...",
     .file_name = BINANCE_NAME},
    {"kraken-bars", .columns = OHLC ",vwap,volume,count"},
    {"bars", .columns = OHLC ",volume,...", .file_name = HISTDATA_NAME},
    {"bars", .columns = OHLC},
    {"quotes", .columns = "time,bid,ask"},
    {"quotes", .columns = "time,bid,ask,volume", .file_name = HISTDATA_NAME},
    {"quotes", .columns = "time,bid,ask,bid_size,ask_size"},
    {"quotes", .columns = "time,ask,bid,ask_size,bid_size"},
    {"trades", .columns = "time,price,volume"},
    {"trades", .columns = "time,price,volume,'side,..."},
    {"trades", .columns = "time,price"},

    /* These have the plain layouts above. */
    {.name = "histdata"},
    {.name = "truefx"},
    {.name = "wide"},
    {.name = "grid"},
    {0},
};

bool tr_vendor_is(const tr_vendor *vendor, const char *format)
{
    size_t length = strlen(format);
    return strncasecmp(vendor->name, format, length) == 0 &&
           (vendor->name[length] == '\0' || vendor->name[length] == '-');
}

bool tr_vendor_check(const char *format, tr_error *err)
{
    for (const tr_vendor *vendor = tr_vendors; vendor->name; vendor++)
        if (tr_vendor_is(vendor, format)) return true;
    char names[1024] = "";
    char *end = names;
    for (const tr_vendor *vendor = tr_vendors; vendor->name; vendor++) {
        const tr_vendor *first = tr_vendors;
        while (strcmp(first->name, vendor->name) != 0)
            first++;
        if (first == vendor) end = stpcpy(stpcpy(end, " "), vendor->name);
    }
    return tr_fail_usage(err, "unknown --format '%s'; the formats are%s", tr_show_text(format).text,
                         names);
}

bool tr_names_plain_ticks(const char *format)
{
    return strcasecmp(format, "trades") == 0 || strcasecmp(format, "quotes") == 0;
}

const tr_feed_vendor tr_feed_vendors[] = {
    {"auto", .syntax = TR_ANY_SYNTAX},
    {"csv", .syntax = TR_CSV_LINES},
    {"json", .syntax = TR_JSON},
    {"cryptofeed", .syntax = TR_JSON},
    {"dwx", .syntax = TR_DWX_LINES},
    {"mql5",
     TR_JSON,
     {[TR_CELL_TIME] = "data.0", [TR_CELL_BID] = "data.1", [TR_CELL_ASK] = "data.2"},
     .type_key = "timeframe",
     .tick_type = "TICK"},
    {"openalgo", TR_JSON, .price_key = "ltp", .day_volume_key = "volume"},
};

const tr_feed_vendor *tr_feed_vendor_named(const char *format, tr_error *err)
{
    char names[256];
    char *end = names;
    for (size_t i = 0; i < TR_FEED_VENDORS; i++) {
        if (!format || strcmp(format, tr_feed_vendors[i].name) == 0) return &tr_feed_vendors[i];
        end = stpcpy(end, i == 0 ? "" : i + 1 < TR_FEED_VENDORS ? ", " : " or ");
        end = stpcpy(end, tr_feed_vendors[i].name);
    }
    tr_fail_usage(err, "a feed's --format is %s, not '%s'", names, tr_show_text(format).text);
    return NULL;
}
