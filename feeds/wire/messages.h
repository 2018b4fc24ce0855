/* The topics and bodies of published messages. Each function replaces what `out` holds. */
#ifndef TR_MESSAGES_H
#define TR_MESSAGES_H

#include "feeds/wire/history.h"
#include "feeds/wire/publisher.h"

/* Start zeroed. */
typedef struct {
    tr_publisher_schema schema;
    int by; /* or -1, which lists symbols by name */
    size_t top;
    uint32_t *leaders;
    tr_bytes keys;    /* ,"NAME": for each stored column */
    size_t *key_ends; /* after a leading 0 */
    int64_t time_ns;
    tr_bytes time; /* the members for time_ns, kept since rows share times */
} tr_messages;

bool tr_messages_open(tr_messages *messages, const tr_publisher_schema *schema, const char *by,
                      size_t top, tr_error *err);
void tr_messages_close(tr_messages *messages);

/* KIND|NAME|, with % and | in the name as %25 and %7C. */
void tr_topic_write(tr_bytes *out, const char *kind, const char *name);
/* The symbol of a whole row| topic, if it is known. */
bool tr_topic_symbol(const char *topic, size_t length, const tr_symbols *symbols, uint32_t *symbol);

/* Serves row| and alert|. */
void tr_message_row(tr_messages *messages, const tr_held_row *record, uint64_t seq, bool snapshot,
                    tr_bytes *out);
void tr_message_top(tr_messages *messages, const tr_results *section, uint64_t seq, bool snapshot,
                    tr_bytes *out);
void tr_message_block(const tr_messages *messages, const tr_results *section, uint64_t seq,
                      bool snapshot, tr_bytes *out);

typedef struct {
    uint64_t seq;
    uint64_t refused_subscribers;
    uint64_t blocks_withheld;
    const tr_history *history;
    const tr_columns *columns; /* NULL before the start */
} tr_publisher_counts;

void tr_message_status(const tr_status *status, const tr_publisher_counts *counts, tr_bytes *out);

#endif
