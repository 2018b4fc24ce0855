/* A program has a function for each operator in use, and one for each branch that calls them over
 * spans of values. */
#include "engine/codegen/source.h"

#include "engine/base/memory.h"
#include "engine/codegen/bytecode.h"

enum { MOST_SPAN_LANES = 1024, MOST_TEMPORARY_BYTES = 256 << 10, MOST_INLINED_INSTRUCTIONS = 48 };

size_t tr_span_capacity(const tr_plan *plan)
{
    size_t lanes = MOST_SPAN_LANES;
    while (lanes > TR_CPU_INTERLEAVE &&
           lanes * tr_round_up(plan->temporaries, 8) * sizeof(double) > MOST_TEMPORARY_BYTES)
        lanes /= 2;
    return lanes;
}

static bool has_branch(tr_program_kind kind, const tr_branch *branch)
{
    if (kind == TR_PROGRAM_SERIAL) return branch->kind == TR_BRANCH_SERIAL;
    if (kind == TR_PROGRAM_SUM_TILES) return branch->kind == TR_BRANCH_SUMS;
    return kind == TR_PROGRAM_CPU || kind == TR_PROGRAM_FIRST_TILE ||
           branch->kind != TR_BRANCH_SERIAL;
}

bool tr_is_large(const tr_plan *plan, tr_program_kind kind)
{
    size_t count = 0;
    for (size_t b = 0; b < plan->branch_count; b++)
        if (has_branch(kind, &plan->branches[b])) count += plan->branches[b].count;
    return count > MOST_INLINED_INSTRUCTIONS;
}

bool tr_follows_orders(const tr_plan *plan, tr_program_kind kind)
{
    return kind == TR_PROGRAM_FIRST_TILE ||
           (kind != TR_PROGRAM_SUM_TILES && tr_is_large(plan, kind));
}

static void write_later_arguments(const tr_operator *op, tr_bytes *out)
{
    for (size_t i = 1; i < op->input_count; i++)
        tr_bytes_printf(out, ", in%zu[i]", i);
    for (size_t i = 0; i < op->constant_count; i++)
        tr_bytes_printf(out, ", c%zu", i);
    tr_bytes_printf(out, ")");
}

static void write_shortcut(const tr_operator *op, tr_bytes *out)
{
    tr_bytes_printf(out, "TR_SPAN_SHORTCUT(%s, %zu, (head, in0[i]", op->name, op->head_words);
    write_later_arguments(op, out);
}

static void write_body(const tr_term *term, tr_bytes *out)
{
    const tr_operator *op = term->op;
    bool averages = term->node->kind == TR_NODE_FIELD_MEAN;
    if (!op->head_words)
        tr_bytes_printf(out, "TR_SPAN_STATELESS(%s", op->name);
    else if (tr_term_is_exact_sum(term))
        tr_bytes_printf(out, "TR_SPAN_EXACT(%s, %s, %d, in0, in1, c0", op->name,
                        averages ? "mean" : "sum", averages);
    else if (op->has_pieces)
        tr_bytes_printf(out, "TR_SPAN_BLOCKS(%s, %zu, %zu, in0, in%zu, c0, %s", op->name,
                        op->head_words, op->ring_words((const double[]){1}), op->input_count - 1,
                        op->constant_count > 1 ? "c1" : "0");
    else if (op->has_shortcut)
        write_shortcut(op, out);
    else
        tr_bytes_printf(out, "TR_SPAN_%s(%s, %zu", op->ring_words ? "RING" : "RECURRENCE", op->name,
                        op->head_words);
    tr_bytes_printf(out, op->head_words ? ", TR_IF_PRESENT(i, in0[i])" : ", in0[i]");
    write_later_arguments(op, out);
    tr_bytes_printf(out, ";\n");
}

static void write_function(const tr_term *term, tr_bytes *out)
{
    tr_bytes_printf(out,
                    "TR_SPAN_FUNCTION span_%s(const tr_span *restrict span, ulong at, "
                    "double *restrict out",
                    term->op->name);
    for (size_t i = 0; i < term->op->input_count; i++)
        tr_bytes_printf(out, ", const double *restrict in%zu", i);
    for (size_t i = 0; i < term->op->constant_count; i++)
        tr_bytes_printf(out, ", double c%zu", i);
    tr_bytes_printf(out, ") {\n");
    write_body(term, out);
    tr_bytes_printf(out, "}\n");
}

static void write_definitions(const tr_plan *plan, tr_program_kind kind, bool plain_blocks,
                              tr_bytes *out)
{
    static const char *const of_gpu[TR_PROGRAM_KINDS] = {
        [TR_PROGRAM_FIRST_TILE] = "TR_FIRST_TILE\n#define TR_SPAN 16",
        [TR_PROGRAM_SERIAL] = "TR_FIRST_TILE\n#define TR_SPAN 8\n#define TR_PREFETCHES",
        [TR_PROGRAM_LATER_TILES] = "TR_SPAN 8",
        [TR_PROGRAM_LOCAL_TILES] = "TR_SPAN 8\n#define TR_LOCAL_STATE",
        [TR_PROGRAM_SUM_TILES] = "TR_SUM_TILES\n#define TR_SPAN 16"};
    bool is_cpu = kind == TR_PROGRAM_CPU;
    if (is_cpu) {
        tr_bytes_printf(out, "#define TR_SPAN %zu\n", tr_span_capacity(plan));
    } else {
        tr_bytes_printf(out, "#define %s\n#define TR_FIELDS %zu\n", of_gpu[kind],
                        tr_follows_orders(plan, kind) ? 0 : plan->field_count);
        if (plain_blocks) tr_bytes_printf(out, "#define TR_PLAIN_BLOCK\n");
    }
    if (tr_follows_orders(plan, kind)) tr_bytes_printf(out, "#define TR_FOLLOWS_ORDERS\n");
    tr_bytes_printf(out, "#define TR_HEAD\n#define TR_INTERLEAVE %d\n#include \"kernels/%s.cl\"\n",
                    is_cpu ? TR_CPU_INTERLEAVE : TR_GPU_INTERLEAVE,
                    is_cpu ? "cpu/steady_state" : "gpu/spans");
}

/* These two define run_branch, and differ in whether the plan is in the text. */
static void write_branches(const tr_plan *plan, tr_program_kind kind, tr_bytes *out)
{
    for (size_t b = 0; b < plan->branch_count; b++)
        if (has_branch(kind, &plan->branches[b]))
            tr_write_branch(plan, kind, &plan->branches[b], out);
    tr_bytes_printf(out,
                    "TR_SPAN_FUNCTION run_branch(tr_span *span, __global const double *settings, "
                    "uint index) {\nswitch (index) {\n");
    for (size_t b = 0; b < plan->branch_count; b++)
        if (has_branch(kind, &plan->branches[b]))
            tr_bytes_printf(out, "case %zu: branch_%zu(span, settings); break;\n", b, b);
    tr_bytes_printf(out, "}\n}\n");
}

static void write_follower(const tr_plan *plan, tr_bytes *out)
{
    tr_bytes_printf(out, "#include \"kernels/bytecode.h\"\n"
                         "static inline void tr_run_operator(tr_span *span, "
                         "__global const tr_plan_order *order, tr_temporary *t) {\n"
                         "switch (order->action) {\n");
    for (size_t index = 0; index < plan->operator_count; index++) {
        const tr_operator *op = plan->terms[plan->first_uses[index]].op;
        tr_bytes_printf(out, "case %u: span_%s(span, order->state_at, t[order->temporary]",
                        tr_action_of(plan, op), op->name);
        for (size_t i = 0; i < op->input_count; i++)
            tr_bytes_printf(out, ", t[order->inputs[%zu]]", i);
        for (size_t i = 0; i < op->constant_count; i++)
            tr_bytes_printf(out, ", order->constants[%zu]", i);
        tr_bytes_printf(out, "); break;\n");
    }
    tr_bytes_printf(out,
                    "}\n}\n#define TR_TEMPORARIES %zu\n#include \"kernels/bytecode.cl\"\n"
                    "#define run_branch tr_follow_branch\n",
                    tr_round_up(plan->temporaries, 8));
}

void tr_write_program(const tr_plan *plan, tr_program_kind kind, bool plain_blocks, tr_bytes *out)
{
    write_definitions(plan, kind, plain_blocks, out);
    for (size_t index = 0; index < plan->operator_count; index++)
        write_function(&plan->terms[plan->first_uses[index]], out);
    if (tr_follows_orders(plan, kind))
        write_follower(plan, out);
    else
        write_branches(plan, kind, out);
    tr_bytes_printf(out, "__kernel void spans(TR_STAGE_PARAMETERS) {\n"
                         "tr_span span;\n"
                         "uint group = get_group_id(0), count = share.branch_count;\n"
                         "if (tr_start_span(&span, TR_STAGE_ARGUMENTS, group / count))\n"
                         "run_branch(&span, settings, share.first_branch + group %% count);\n}\n");
}
