#include "engine/bars/symbol_order.h"

#include "engine/base/memory.h"

#include <stdlib.h>
#include <string.h>

/* Sorting a symbol by name costs about as much as renewing this many ranks. */
enum { NAME_SORT_COST = 16 };

static bool renew_ranks(tr_symbol_order *order, size_t count, tr_error *err)
{
    tr_symbol_order next = {.symbols = order->symbols,
                            .ranked = count,
                            .rank = calloc(count, sizeof *next.rank),
                            .by_rank = calloc(count, sizeof *next.by_rank),
                            .marks = calloc(tr_divide_up(count, 64), sizeof *next.marks),
                            .marked_words = calloc(tr_divide_up(count, 4096), sizeof *next.marks)};
    if (!next.rank || !next.by_rank || !next.marks || !next.marked_words) {
        tr_symbol_order_free(&next);
        return tr_fail_memory(err);
    }
    /* The newcomers are sorted at the list's end, which the merge never overtakes. */
    uint32_t *list = next.by_rank;
    void *symbols = (void *)order->symbols;
    for (size_t i = order->ranked; i < count; i++)
        list[i] = (uint32_t)i;
    qsort_r(list + order->ranked, count - order->ranked, sizeof *list, tr_symbols_compare, symbols);
    for (size_t to = 0, old = 0, added = order->ranked; old < order->ranked; to++) {
        bool newcomer =
            added < count && tr_symbols_compare(list + added, order->by_rank + old, symbols) < 0;
        list[to] = newcomer ? list[added++] : order->by_rank[old++];
    }
    for (size_t i = 0; i < count; i++)
        next.rank[list[i]] = (uint32_t)i;
    tr_symbol_order outgrown = *order;
    *order = next;
    tr_symbol_order_free(&outgrown);
    return true;
}

bool tr_symbol_order_holds(const tr_symbol_order *order, const uint32_t *list, size_t count)
{
    uint32_t least = 0;
    for (size_t i = 0; i < count; i++) {
        if (list[i] >= order->ranked || order->rank[list[i]] < least) return false;
        least = order->rank[list[i]] + 1;
    }
    return true;
}

static void sort_by_rank(tr_symbol_order *order, uint32_t *list, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t rank = order->rank[list[i]];
        order->marks[rank / 64] |= 1ULL << rank % 64;
        order->marked_words[rank / 4096] |= 1ULL << rank / 64 % 64;
    }
    for (size_t group = 0, found = 0; found < count; group++) {
        for (uint64_t words = order->marked_words[group]; words; words &= words - 1) {
            size_t word = group * 64 + (size_t)__builtin_ctzll(words);
            for (uint64_t marks = order->marks[word]; marks; marks &= marks - 1)
                list[found++] = order->by_rank[word * 64 + (size_t)__builtin_ctzll(marks)];
            order->marks[word] = 0;
        }
        order->marked_words[group] = 0;
    }
}

static bool all_ranked(const tr_symbol_order *order, const uint32_t *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (list[i] >= order->ranked) return false;
    return true;
}

bool tr_symbol_order_sort(tr_symbol_order *order, uint32_t *list, size_t count, tr_error *err)
{
    size_t known = tr_symbols_count(order->symbols);
    if (order->ranked < known && !all_ranked(order, list, count)) {
        /* Renewing for each newcomer would cost symbols x times where they keep appearing. */
        order->debt += count * NAME_SORT_COST;
        if (order->debt < known) {
            qsort_r(list, count, sizeof *list, tr_symbols_compare, (void *)order->symbols);
            return true;
        }
        if (!renew_ranks(order, known, err)) return false;
    }
    if (count == order->ranked && count)
        memcpy(list, order->by_rank, count * sizeof *list);
    else if (count > 1)
        sort_by_rank(order, list, count);
    return true;
}

void tr_symbol_order_free(tr_symbol_order *order)
{
    free(order->rank);
    free(order->by_rank);
    free(order->marks);
    free(order->marked_words);
}
