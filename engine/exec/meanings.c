/* The hashes by which a saved state knows a plan's terms. */
#include "engine/base/memory.h"
#include "engine/exec/symbol_state.h"
#include "kernels/portable.h"

#include <xxhash.h>

static uint64_t mix(uint64_t hash, uint64_t number)
{
    return XXH64(&number, sizeof number, hash);
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return XXH64(text, strlen(text), hash);
}

static uint64_t mix_inputs(uint64_t hash, const tr_term *term, const uint64_t *earlier)
{
    for (size_t i = 0; i < term->input_count; i++)
        hash = mix(hash, earlier[term->inputs[i]]);
    return hash;
}

/* That of the division which it stands for. */
static uint64_t meaning_of_pct_rank(const tr_term *term, const uint64_t *earlier)
{
    uint64_t crosses = mix(1, TR_NODE_CROSS_SECTION);
    uint64_t rank = mix_inputs(mix(crosses, TR_CROSS_RANK_AVERAGE), term, earlier);
    return mix(mix(mix_text(0, "divide"), rank),
               mix_inputs(mix(crosses, TR_CROSS_COUNT), term, earlier));
}

static uint64_t meaning_of(const tr_plan *plan, const tr_layout *layout, const tr_term *term,
                           const uint64_t *earlier)
{
    const tr_node *node = term->node;
    if (!node)
        return mix_text(term->kind == TR_TERM_UNIT, layout->names[plan->fields[term->field]]);
    if (term->meaning) return term->meaning;
    if (node->kind == TR_NODE_JOINED) return mix(mix(1, TR_NODE_GROUP), node->index);
    if (term->kind == TR_TERM_CONSTANT) return mix(0, tr_bits_of(tr_finite(node->value)));
    /* Format 1 was written without it, and its windows over correlations must still be found. */
    if (term->kind == TR_TERM_OPERATOR && tr_operator_is(term->op, "snap"))
        return earlier[term->inputs[0]];
    if (node->cross_section == TR_CROSS_PCT_RANK) return meaning_of_pct_rank(term, earlier);

    uint64_t hash =
        term->kind == TR_TERM_OPERATOR ? mix_text(0, term->op->name) : mix(1, node->kind);
    if (node->kind == TR_NODE_IS_SYMBOL || (node->kind == TR_NODE_GROUP && node->text))
        hash = mix_text(hash, node->text);
    if (node->kind == TR_NODE_GROUP) hash = mix(hash, node->index);
    if (node->kind == TR_NODE_CROSS_SECTION) hash = mix(hash, node->cross_section);
    if (node->kind == TR_NODE_LOOKBACK) hash = mix(hash, (uint64_t)node->duration_ns);
    hash = mix_inputs(hash, term, earlier);
    for (size_t i = 0; i < node->constant_count; i++)
        hash = mix(hash, tr_bits_of(tr_term_constant(plan, term, i)));
    return hash;
}

uint64_t *tr_plan_meanings(const tr_plan *plan, const tr_layout *layout, tr_error *err)
{
    uint64_t *meanings = tr_allocate((plan->term_count + 1) * sizeof *meanings, err);
    for (size_t t = 0; meanings && t < plan->term_count; t++)
        meanings[t] = meaning_of(plan, layout, &plan->terms[t], meanings);
    return meanings;
}
