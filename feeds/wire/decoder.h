/* Messages to rows. What gives no row is counted, so these fail only for want of memory. */
#ifndef TR_DECODER_H
#define TR_DECODER_H

#include "engine/base/calendar.h"
#include "feeds/tick/symbol_cache.h"
#include "feeds/tick/words.h"
#include "feeds/wire/receiver.h"
#include "feeds/wire/streams.h"

typedef enum {
    TR_FEED_AUTO,
    TR_FEED_CSV,
    TR_FEED_JSON,
    TR_FEED_CRYPTOFEED,
    TR_FEED_DWX,
    TR_FEED_MQL5,
    TR_FEED_OPENALGO,
} tr_feed_format;

/* What a cell of a text message can be. The fields of the text layout start at TR_ROLE_PRICE. */
enum { TR_ROLE_TIME, TR_ROLE_SYMBOL, TR_ROLE_PRICE, TR_ROLE_SIZE, TR_ROLE_BID, TR_ROLE_ASK };
#define TR_MAX_ROLES 64
#define TR_MAX_PATH_BYTES 127

/* Start zeroed. */
typedef struct {
    tr_receiver_options options;
    const tr_calendar *calendar;
    size_t max_symbols;
    tr_feed_format format;
    tr_layout text_layout;
    size_t role_count;
    char keys[TR_MAX_ROLES][TR_MAX_PATH_BYTES + 1]; /* from `columns`; empty where it is silent */
    size_t positions[TR_MAX_ROLES];                 /* in a CSV line, from 1; or 0 */
    size_t last_position;
    bool has_positions;

    tr_layout layout;
    bool layout_fixed;
    int fields[TR_MAX_ROLES]; /* each role's field in `layout`, or -1 */
    tr_batch rows;
    tr_symbol_cache known;
    tr_feed_status counts;
    tr_bytes scratch;
    tr_bytes cells; /* text that had escapes */
} tr_decoder;

bool tr_decoder_open(tr_decoder *decoder, const tr_receiver_options *options, tr_error *err);
void tr_decoder_close(tr_decoder *decoder);
void tr_decoder_fix_layout(tr_decoder *decoder, const tr_layout *layout);

/* Counts `count` ticks as malformed. Gives true, for callers to return. */
bool tr_decoder_reject(tr_decoder *decoder, uint64_t count, const char *cause, tr_cell text);

#define TR_SYMBOL_INVALID UINT32_MAX
#define TR_SYMBOL_OVER_LIMIT (UINT32_MAX - 1)

/* Gives a number, or one of the two above. It may read all of `within`, where the name may lie. */
bool tr_decoder_symbol(tr_decoder *decoder, tr_cell name, tr_cell within, uint32_t *symbol,
                       tr_error *err);
bool tr_decoder_reject_symbol(tr_decoder *decoder, uint32_t symbol, tr_cell text);

typedef struct {
    tr_cell source;
    bool time_is_ns;
    tr_cell cells[TR_MAX_ROLES]; /* role_count of them, with NULL text where absent */
} tr_text_tick;

bool tr_decoder_add(tr_decoder *decoder, const tr_text_tick *tick, tr_error *err);

bool tr_decode_text(tr_decoder *decoder, tr_cell topic, tr_cell body, tr_error *err);
bool tr_decode_json(tr_decoder *decoder, tr_cell topic, tr_cell body, tr_error *err);

/* Gives false after counting a message that begins as a batch and has no usable header. */
bool tr_decode_header(tr_decoder *decoder, tr_cell body, tr_binary_header *header);
/* Takes the last `fresh` ticks. */
bool tr_decode_batch(tr_decoder *decoder, const tr_binary_header *header, tr_cell body,
                     size_t fresh, tr_error *err);

#endif
