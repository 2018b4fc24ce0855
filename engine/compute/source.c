/* A program has a function for each operator in use, and one for each branch that calls them over
 * spans of values. tN is a temporary, and fromN and sumN belong to term N. */
#include "engine/compute/source.h"

#include "engine/base/memory.h"
#include "engine/compute/numbers.h"
#include "engine/compute/orders.h"

enum { MOST_SPAN_LANES = 1024, MOST_TEMPORARY_BYTES = 256 << 10, MOST_INLINED_INSTRUCTIONS = 48 };

typedef struct {
    const tr_plan *plan;
    tr_program_kind kind;
    const tr_branch *branch;
    tr_bytes *out;
} writer;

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
    else
        tr_bytes_printf(out, "TR_SPAN_%s(%s, %zu", op->ring_words ? "RING" : "RECURRENCE", op->name,
                        op->head_words);
    tr_bytes_printf(out, op->head_words ? ", TR_IF_PRESENT(i, in0[i])" : ", in0[i]");
    for (size_t i = 1; i < op->input_count; i++)
        tr_bytes_printf(out, ", in%zu[i]", i);
    for (size_t i = 0; i < op->constant_count; i++)
        tr_bytes_printf(out, ", c%zu", i);
    tr_bytes_printf(out, ");\n");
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

/* Of a branch that a GPU cuts into tiles. */
static bool is_tiled_window(const writer *w, const tr_instruction *instruction)
{
    return w->kind != TR_PROGRAM_CPU && w->branch->kind != TR_BRANCH_SERIAL &&
           !instruction->reads_column && tr_term_has_state(&w->plan->terms[instruction->term]);
}

static uint32_t field_under(const writer *w, const tr_term *term)
{
    return w->plan->terms[term->inputs[0]].field;
}

static tr_code length_of(const writer *w, const tr_term *term)
{
    return term->op->ring_words ? tr_code_of_argument(w->plan, term, 0) : (tr_code){"1"};
}

static void write_call(const writer *w, const tr_instruction *instruction)
{
    const tr_term *term = &w->plan->terms[instruction->term];
    if (is_tiled_window(w, instruction) && w->kind == TR_PROGRAM_SUM_TILES) {
        tr_bytes_printf(w->out, "tr_span_sum(span, t%u, &sum%u, %u, %s, %d", instruction->out,
                        instruction->term, field_under(w, term), length_of(w, term).text,
                        term->node->kind == TR_NODE_FIELD_MEAN);
        return;
    }
    if (is_tiled_window(w, instruction))
        tr_bytes_printf(w->out, "span->seen_from = from%u;\n", instruction->term);
    tr_bytes_printf(w->out, "span_%s(span, %s, t%u", term->op->name,
                    tr_code_of_state_at(w->plan, term).text, instruction->out);
    for (size_t i = 0; i < term->input_count; i++)
        tr_bytes_printf(w->out, ", t%u", instruction->in[i]);
    for (size_t i = 0; i < term->op->constant_count; i++)
        tr_bytes_printf(w->out, ", %s", tr_code_of_argument(w->plan, term, i).text);
}

static void write_instruction(const writer *w, const tr_instruction *instruction)
{
    const tr_term *term = &w->plan->terms[instruction->term];
    if (instruction->reads_column)
        tr_bytes_printf(w->out, "tr_span_load(span, t%u, %u", instruction->out, term->column);
    else if (term->kind == TR_TERM_CONSTANT)
        tr_bytes_printf(w->out, "tr_span_fill(span, t%u, %s", instruction->out,
                        tr_code_of_constant(w->plan, term->node).text);
    else if (term->kind != TR_TERM_OPERATOR)
        tr_bytes_printf(w->out, "tr_span_%s(span, t%u, %u",
                        term->kind == TR_TERM_FIELD ? "field" : "unit", instruction->out,
                        term->field);
    else
        write_call(w, instruction);
    tr_bytes_printf(w->out, ");\n");
}

static void write_loop(const writer *w, const char *range)
{
    const tr_branch *branch = w->branch;
    tr_bytes_printf(w->out, "for (uint %s) {\ntr_step_span(span, step);\n", range);
    for (size_t i = branch->constant_count; i < branch->count; i++)
        write_instruction(w, &branch->instructions[i]);
    tr_bytes_printf(w->out, "tr_span_store(span, t%u, %u);\n}\n",
                    branch->instructions[branch->count - 1].out,
                    w->plan->terms[branch->root].column);
}

static void write_window_start(const writer *w, uint32_t index)
{
    const tr_term *term = &w->plan->terms[index];
    if (w->kind == TR_PROGRAM_SUM_TILES)
        tr_bytes_printf(w->out, "long sum%u = tr_start_sum(span, %u, %s);\n", index,
                        field_under(w, term), length_of(w, term).text);
    else
        tr_bytes_printf(w->out, "uint from%u = tr_start_window(span, %u, %s, %s, %zu);\n", index,
                        field_under(w, term), length_of(w, term).text,
                        tr_code_of_state_at(w->plan, term).text, term->op->head_words);
}

static void write_passes(const writer *w)
{
    const tr_branch *branch = w->branch;
    const tr_instruction *end = branch->instructions + branch->count;
    const tr_term *first_window = NULL;
    for (const tr_instruction *instruction = branch->instructions; instruction < end;
         instruction++) {
        if (!is_tiled_window(w, instruction)) continue;
        const tr_term *term = &w->plan->terms[instruction->term];
        tr_bytes_printf(w->out, "tr_check_field(span, %u);\n", field_under(w, term));
        if (!first_window) first_window = term;
    }
    tr_bytes_printf(w->out, "if (tr_first_pass(span, %d, %d, %s, %s)) do {\n",
                    branch->kind != TR_BRANCH_SERIAL, branch->kind == TR_BRANCH_SUMS,
                    tr_code_of_window(w->plan, branch).text,
                    first_window ? tr_code_of_state_at(w->plan, first_window).text : "0");
    for (const tr_instruction *instruction = branch->instructions; instruction < end; instruction++)
        if (is_tiled_window(w, instruction)) write_window_start(w, instruction->term);
    write_loop(w, "step = span->from; step < span->end; step += TR_SPAN");
    tr_bytes_printf(w->out, "} while (%s);\n", first_window ? "tr_next_pass(span)" : "false");
}

static void write_branch(const writer *w)
{
    tr_bytes_printf(
        w->out, "TR_SPAN_FUNCTION branch_%td(tr_span *span, __global const double *settings) {\n",
        w->branch - w->plan->branches);
    for (size_t i = 0; i < w->branch->temporaries; i++)
        tr_bytes_printf(w->out, "tr_temporary t%zu;\n", i);
    for (size_t i = 0; i < w->branch->constant_count; i++)
        write_instruction(w, &w->branch->instructions[i]);
    if (w->kind == TR_PROGRAM_CPU)
        write_loop(w, "step = 0; step < span->steps; step++");
    else
        write_passes(w);
    tr_bytes_printf(w->out, "}\n");
}

static void write_definitions(const tr_plan *plan, tr_program_kind kind, bool plain_blocks,
                              tr_bytes *out)
{
    static const char *const of_gpu[TR_PROGRAM_KINDS] = {
        [TR_PROGRAM_FIRST_TILE] = "TR_FIRST_TILE\n#define TR_SPAN 16",
        [TR_PROGRAM_SERIAL] = "TR_FIRST_TILE\n#define TR_SPAN 8\n#define TR_PREFETCHES",
        [TR_PROGRAM_LATER_TILES] = "TR_LATER_TILES\n#define TR_SPAN 8",
        [TR_PROGRAM_LOCAL_TILES] = "TR_LATER_TILES\n#define TR_SPAN 8\n#define TR_LOCAL_STATE",
        [TR_PROGRAM_SUM_TILES] = "TR_SUM_TILES\n#define TR_SPAN 16"};
    bool is_cpu = kind == TR_PROGRAM_CPU;
    if (is_cpu) {
        tr_bytes_printf(out, "#define TR_SPAN %zu\n", tr_span_capacity(plan));
    } else {
        tr_bytes_printf(out, "#define %s\n", of_gpu[kind]);
        if (tr_follows_orders(plan, kind)) tr_bytes_printf(out, "#define TR_FOLLOWS_ORDERS\n");
        if (plain_blocks) tr_bytes_printf(out, "#define TR_PLAIN_BLOCK\n");
    }
    tr_bytes_printf(out,
                    "#define TR_HEAD\n#define TR_INTERLEAVE %d\n#include \"kernels/spans_%s.cl\"\n",
                    is_cpu ? TR_CPU_INTERLEAVE : TR_GPU_INTERLEAVE, is_cpu ? "cpu" : "gpu");
}

/* These two define run_branch, and differ in whether the plan is in the text. */
static void write_branches(const tr_plan *plan, tr_program_kind kind, tr_bytes *out)
{
    for (size_t b = 0; b < plan->branch_count; b++)
        if (has_branch(kind, &plan->branches[b]))
            write_branch(&(writer){plan, kind, &plan->branches[b], out});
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
    tr_bytes_printf(out, "#include \"kernels/orders.h\"\n"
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
                    "}\n}\n#define TR_TEMPORARIES %zu\n#include \"kernels/orders.cl\"\n"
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
