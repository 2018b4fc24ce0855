/* Writes the kernel of a CPU: a function for each operator in use, and branches that call them. */
#include "engine/base/memory.h"
#include "engine/compute/source.h"

enum { MOST_SPAN_LANES = 1024, MOST_TEMPORARY_BYTES = 256 << 10 };

size_t tr_span_capacity(const tr_plan *plan)
{
    size_t lanes = MOST_SPAN_LANES;
    while (lanes > TR_CPU_INTERLEAVE &&
           lanes * plan->temporaries * sizeof(double) > MOST_TEMPORARY_BYTES)
        lanes /= 2;
    return lanes;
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
    for (size_t i = 0; i < op->input_count; i++)
        tr_bytes_printf(out, ", in%zu[i]%s", i,
                        i == 0 && op->head_words ? " * span->present[i]" : "");
    for (size_t i = 0; i < op->constant_count; i++)
        tr_bytes_printf(out, ", c%zu", i);
    tr_bytes_printf(out, ");\n");
}

static void write_function(const tr_term *term, tr_bytes *out)
{
    tr_bytes_printf(
        out,
        "TR_SPAN_FUNCTION span_%s(const tr_span *restrict span, ulong at, double *restrict out",
        term->op->name);
    for (size_t i = 0; i < term->op->input_count; i++)
        tr_bytes_printf(out, ", const double *restrict in%zu", i);
    for (size_t i = 0; i < term->op->constant_count; i++)
        tr_bytes_printf(out, ", double c%zu", i);
    tr_bytes_printf(out, ") {\n");
    write_body(term, out);
    tr_bytes_printf(out, "}\n");
}

static bool is_first_use(const tr_plan *plan, const tr_term *term)
{
    for (const tr_term *earlier = term; earlier-- > plan->terms;)
        if (earlier->kind == TR_TERM_OPERATOR && earlier->op == term->op) return false;
    return true;
}

static void write_instruction(const tr_plan *plan, const tr_instruction *instruction, tr_bytes *out)
{
    const tr_term *term = &plan->terms[instruction->term];
    if (instruction->reads_column) {
        tr_bytes_printf(out, "tr_span_load(span, t[%u], %u", instruction->out, term->column);
    } else if (term->kind == TR_TERM_CONSTANT) {
        tr_bytes_printf(out, "tr_span_fill(span, t[%u], %s", instruction->out,
                        tr_code_of_constant(plan, term->node).text);
    } else if (term->kind != TR_TERM_OPERATOR) {
        tr_bytes_printf(out, "tr_span_%s(span, t[%u], %u",
                        term->kind == TR_TERM_FIELD ? "field" : "unit", instruction->out,
                        term->field);
    } else {
        tr_bytes_printf(out, "span_%s(span, %s, t[%u]", term->op->name,
                        tr_code_of_state_at(plan, term).text, instruction->out);
        for (size_t i = 0; i < term->input_count; i++)
            tr_bytes_printf(out, ", t[%u]", instruction->in[i]);
        tr_write_constants(plan, term, out);
    }
    tr_bytes_printf(out, ");\n");
}

static void write_branch(const tr_plan *plan, size_t index, tr_bytes *out)
{
    const tr_branch *branch = &plan->branches[index];
    tr_bytes_printf(out, "case %zu:\n", index);
    for (size_t i = 0; i < branch->constant_count; i++)
        write_instruction(plan, &branch->instructions[i], out);
    tr_bytes_printf(out, "for (uint step = 0; step < span->steps; step++) {\n"
                         "tr_step_span(span, step);\n");
    for (size_t i = branch->constant_count; i < branch->count; i++)
        write_instruction(plan, &branch->instructions[i], out);
    tr_bytes_printf(out, "tr_span_store(span, t[%u], %u);\n}\nbreak;\n",
                    branch->instructions[branch->count - 1].out, plan->terms[branch->root].column);
}

void tr_write_span_kernel(const tr_plan *plan, tr_bytes *out)
{
    tr_bytes_printf(out,
                    "#define TR_HEAD\n#define TR_INTERLEAVE %d\n#define TR_SPAN %zu\n"
                    "#include \"kernels/spans.cl\"\n",
                    TR_CPU_INTERLEAVE, tr_span_capacity(plan));
    for (const tr_term *term = plan->terms; term < plan->terms + plan->term_count; term++)
        if (term->kind == TR_TERM_OPERATOR && is_first_use(plan, term)) write_function(term, out);
    tr_bytes_printf(
        out,
        "__kernel void spans(TR_STAGE_PARAMETERS) {\n"
        "double t[%zu][TR_SPAN + 8] __attribute__((aligned(64)));\n"
        "tr_span span[1];\n"
        "tr_start_span(span, TR_STAGE_ARGUMENTS, get_group_id(0) / share.branch_count);\n"
        "switch (share.first_branch + get_group_id(0) %% share.branch_count) {\n",
        plan->temporaries);
    for (size_t b = 0; b < plan->branch_count; b++)
        write_branch(plan, b, out);
    tr_bytes_printf(out, "}\n}\n");
}
