/* The topic prefixes that someone subscribes to. */
#ifndef TR_SUBSCRIPTIONS_H
#define TR_SUBSCRIPTIONS_H

#include "engine/base/error.h"

/* Longer ones match no topic. */
#define TR_MAX_TOPIC_BYTES 1000
/* From this many on, every topic counts as wanted. */
#define TR_MAX_SUBSCRIPTIONS 250000

/* Start zeroed. */
typedef struct {
    void *tree;
    size_t count;
    bool overflowed;
    uint32_t of_length[TR_MAX_TOPIC_BYTES + 1];
} tr_subscriptions;

bool tr_subscriptions_add(tr_subscriptions *set, const char *prefix, size_t length, tr_error *err);
void tr_subscriptions_remove(tr_subscriptions *set, const char *prefix, size_t length);
bool tr_subscriptions_match(const tr_subscriptions *set, const char *topic, size_t length);
void tr_subscriptions_free(tr_subscriptions *set);

#endif
