#include "feeds/wire/topics.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SUBSCRIPTIONS = 250000 };

void tr_topic_write(tr_bytes *out, const char *kind, const char *name)
{
    tr_bytes_clear(out);
    tr_bytes_add(out, kind, strlen(kind));
    tr_bytes_add(out, "|", 1);
    for (;; name++) {
        size_t plain = strcspn(name, "%|");
        tr_bytes_add(out, name, plain);
        name += plain;
        if (!*name) break;
        tr_bytes_add(out, *name == '%' ? "%25" : "%7C", 3);
    }
    tr_bytes_add(out, "|", 1);
}

bool tr_topic_symbol(tr_cell topic, const tr_symbols *symbols, uint32_t *symbol)
{
    char name[TR_MAX_SYMBOL_BYTES];
    size_t name_length = 0;
    size_t length = topic.length;
    if (length < sizeof "row||" || !tr_topic_begins(topic, "row|") || topic.text[length - 1] != '|')
        return false;
    for (size_t at = 4; at < length - 1; at++) {
        char letter = topic.text[at];
        if (letter == '|' || name_length == sizeof name) return false;
        if (letter == '%') {
            if (length - at < 4) return false;
            if (memcmp(topic.text + at, "%7C", 3) == 0)
                letter = '|';
            else if (memcmp(topic.text + at, "%25", 3) != 0)
                return false;
            at += 2;
        }
        name[name_length++] = letter;
    }
    return tr_symbols_find(symbols, name, name_length, symbol);
}

bool tr_topic_begins(tr_cell topic, const char *start)
{
    return topic.length >= strlen(start) && memcmp(topic.text, start, strlen(start)) == 0;
}

bool tr_prefix_selects(tr_cell prefix, const char *topic)
{
    return prefix.length <= strlen(topic) && memcmp(prefix.text, topic, prefix.length) == 0;
}

tr_symbol_range tr_prefix_symbols(tr_cell prefix, const tr_symbols *symbols)
{
    uint32_t symbol;
    if (tr_topic_symbol(prefix, symbols, &symbol)) return (tr_symbol_range){symbol, symbol + 1};
    bool is_open = tr_topic_begins(prefix, "row|")
                       ? !memchr(prefix.text + 4, '|', prefix.length - 4)
                       : tr_prefix_selects(prefix, "row|");
    return (tr_symbol_range){0, is_open ? tr_symbols_count(symbols) : 0};
}

/* A prefix in the tree is a cell, and its text follows in the same allocation. */
static int compare_prefixes(const void *left, const void *right)
{
    const tr_cell *a = left;
    const tr_cell *b = right;
    if (a->length != b->length) return a->length < b->length ? -1 : 1;
    return memcmp(a->text, b->text, a->length);
}

static tr_cell *find(const tr_subscriptions *set, tr_cell prefix)
{
    if (prefix.length > TR_MAX_TOPIC_BYTES || !set->of_length[prefix.length]) return NULL;
    tr_cell **found = tfind(&prefix, &set->tree, compare_prefixes);
    return found ? *found : NULL;
}

bool tr_subscriptions_add(tr_subscriptions *set, tr_cell prefix, tr_error *err)
{
    set->overflowed |= set->count == MAX_SUBSCRIPTIONS;
    if (set->overflowed || prefix.length > TR_MAX_TOPIC_BYTES || find(set, prefix)) return true;
    tr_cell *key = malloc(sizeof *key + prefix.length);
    if (!key) return tr_fail_memory(err);
    *key = (tr_cell){memcpy(key + 1, prefix.text, prefix.length), prefix.length};
    if (!tsearch(key, &set->tree, compare_prefixes)) {
        free(key);
        return tr_fail_memory(err);
    }
    set->count++;
    set->of_length[prefix.length]++;
    return true;
}

void tr_subscriptions_remove(tr_subscriptions *set, tr_cell prefix)
{
    tr_cell *key = find(set, prefix);
    if (!key) return;
    tdelete(key, &set->tree, compare_prefixes);
    free(key);
    set->count--;
    set->of_length[prefix.length]--;
}

bool tr_subscriptions_match(const tr_subscriptions *set, tr_cell topic)
{
    for (size_t end = 0; set->count && end <= topic.length; end++)
        if (find(set, (tr_cell){topic.text, end})) return true;
    return set->overflowed;
}

void tr_subscriptions_free(tr_subscriptions *set)
{
    tdestroy(set->tree, free);
    set->tree = NULL;
}
