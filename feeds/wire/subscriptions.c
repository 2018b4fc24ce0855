#include "feeds/wire/subscriptions.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* In the tree, the text follows in the same allocation. */
typedef struct {
    const char *text;
    size_t length;
} prefix_key;

static int compare_prefixes(const void *left, const void *right)
{
    const prefix_key *a = left;
    const prefix_key *b = right;
    if (a->length != b->length) return a->length < b->length ? -1 : 1;
    return memcmp(a->text, b->text, a->length);
}

static prefix_key *find(const tr_subscriptions *set, const char *prefix, size_t length)
{
    if (length > TR_MAX_TOPIC_BYTES || !set->of_length[length]) return NULL;
    prefix_key **found = tfind(&(prefix_key){prefix, length}, &set->tree, compare_prefixes);
    return found ? *found : NULL;
}

bool tr_subscriptions_add(tr_subscriptions *set, const char *prefix, size_t length, tr_error *err)
{
    set->overflowed |= set->count == TR_MAX_SUBSCRIPTIONS;
    if (set->overflowed || length > TR_MAX_TOPIC_BYTES || find(set, prefix, length)) return true;
    prefix_key *key = malloc(sizeof *key + length);
    if (!key) return tr_fail_memory(err);
    *key = (prefix_key){memcpy(key + 1, prefix, length), length};
    if (!tsearch(key, &set->tree, compare_prefixes)) {
        free(key);
        return tr_fail_memory(err);
    }
    set->count++;
    set->of_length[length]++;
    return true;
}

void tr_subscriptions_remove(tr_subscriptions *set, const char *prefix, size_t length)
{
    prefix_key *key = find(set, prefix, length);
    if (!key) return;
    tdelete(key, &set->tree, compare_prefixes);
    free(key);
    set->count--;
    set->of_length[length]--;
}

bool tr_subscriptions_match(const tr_subscriptions *set, const char *topic, size_t length)
{
    for (size_t end = 0; set->count && end <= length; end++)
        if (find(set, topic, end)) return true;
    return set->overflowed;
}

void tr_subscriptions_free(tr_subscriptions *set)
{
    tdestroy(set->tree, free);
    set->tree = NULL;
}
