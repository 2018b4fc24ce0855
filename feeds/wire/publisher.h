/* Results to ZeroMQ subscribers, with snapshots and a history. docs/wire.md describes the messages.
 * Nothing here waits for a subscriber. Sequence numbers and alerts follow from the results alone,
 * however they are cut into calls and whoever listens, so recovery arrives at the same ones. */
#ifndef TR_PUBLISHER_H
#define TR_PUBLISHER_H

#include "feeds/wire/messages.h"
#include "feeds/wire/subscribers.h"

/* Of paper trading, in the order of a bar's messages. */
typedef enum { TR_FILL_TOPIC, TR_ORDER_TOPIC, TR_EQUITY_TOPIC, TR_TRADE_TOPICS } tr_trade_topic;

typedef struct {
    const char *topic; /* NULL until there is one */
    uint64_t seq;
    int64_t time_ns;
    tr_bytes members;
} tr_trade_message;

/* Start zeroed, and use from one thread at a time. */
typedef struct {
    const tr_publishing_settings *settings;
    bool is_heard; /* it has a socket, or stands in for one that has */
    /* If set, gets each alert that is sent, as a line of JSON. */
    void (*on_alert)(void *context, const tr_bytes *json);
    void *alert_context;

    const tr_columns *columns;
    tr_subscribers subscribers;
    tr_history history; /* all that a checkpoint needs; restore it after the start */
    tr_messages messages;
    const double **arrays; /* of the time being published */
    tr_bytes scratch;
    uint64_t status_seq;
    int64_t top_sent_ns;                      /* steady: when the last top| was handed to ZeroMQ */
    tr_trade_message events[TR_TRADE_TOPICS]; /* the last of each */
    bool owes_preview;                        /* to a new subscriber */
    uint64_t previews;
} tr_publisher;

/* Binds each `publish` setting, of which there may be none. Borrows `settings`, and warns as
 * tr_link_bind does. Close it even after a failure. */
bool tr_publisher_open(tr_publisher *publisher, const tr_settings *settings, tr_notes *warnings,
                       tr_error *err);
void tr_publisher_close(tr_publisher *publisher);

/* Says what the results will be, checks `by`, and forgets earlier results. Call it before all that
 * follows. It borrows `columns` until it is started again. Raw ticks have no top| and no block|. */
bool tr_publisher_start(tr_publisher *publisher, const tr_columns *columns, tr_error *err);

/* For each time sends top|, then alert|NAME|, block| and row|SYMBOL|. `keep` is ignored. Without
 * `send`, as in warming and recovery, subscribers can still fetch these messages. */
bool tr_publisher_take(tr_publisher *publisher, const tr_results *results, bool send,
                       tr_error *err);

/* Goes on with the columns and the history of one that has no socket, and with its own numbers.
 * Close `other` next. */
bool tr_publisher_adopt(tr_publisher *publisher, tr_publisher *other, tr_error *err);

/* Sends preview|top| and preview|row|SYMBOL| for the last time of the rows. */
bool tr_publisher_preview(tr_publisher *publisher, const tr_results *rows, tr_error *err);
bool tr_publisher_wants_previews(const tr_publisher *publisher);

/* Numbers the alerts that a preview fires. Only those that it sends can be fetched again. */
bool tr_publisher_take_early_alerts(tr_publisher *publisher, const tr_results *preview, bool send,
                                    tr_error *err);

/* Sends a message of tr_message_event, if anyone wants it. It is kept for a snapshot, but not for a
 * fetch. */
bool tr_publisher_send(tr_publisher *publisher, tr_trade_topic kind, uint64_t seq, int64_t time_ns,
                       const tr_bytes *members, tr_error *err);

/* Answers new subscriptions and fetches, for a short time. Call it when the subscribers' descriptor
 * turns readable, and while they are waiting. Publishing and the status call it too. */
bool tr_publisher_serve(tr_publisher *publisher, tr_error *err);

/* Sends status|. `members` is JSON with a comma before each, and `warnings` the inside of an array.
 * It adds its own counts and the latest sequence numbers. */
bool tr_publisher_status(tr_publisher *publisher, int64_t wall_ns, const char *members,
                         const char *warnings, tr_error *err);

#endif
