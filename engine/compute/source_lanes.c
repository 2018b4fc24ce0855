/* Writes the kernels of a GPU. In them, tN is a temporary, fN the reader of field N, and hN, fromN
 * and sumN belong to term N. */
#include "engine/compute/source.h"

/* With more windows than this, calling them compiles many times faster than inlining them. */
enum { MOST_INLINED_WINDOWS = 48 };

typedef struct {
    const tr_plan *plan;
    const tr_branch *branch;
    tr_bytes *out;
} writer;

#define EACH_INSTRUCTION(w, instruction)                                \
    for (const tr_instruction *instruction = (w)->branch->instructions; \
         (instruction) < (w)->branch->instructions + (w)->branch->count; (instruction)++)

static const tr_term *term_of(const writer *w, const tr_instruction *instruction)
{
    return &w->plan->terms[instruction->term];
}

static bool is_field(const writer *w, const tr_instruction *instruction)
{
    return term_of(w, instruction)->kind == TR_TERM_FIELD;
}

static bool has_state(const writer *w, const tr_instruction *instruction)
{
    return !instruction->reads_column && tr_term_has_state(term_of(w, instruction));
}

/* Of a window in a branch that takes tiles. */
static uint32_t field_under(const writer *w, const tr_term *term)
{
    return w->plan->terms[term->inputs[0]].field;
}

static tr_code window_of(const writer *w, const tr_term *term)
{
    return term->op->ring_words ? tr_code_of_argument(w->plan, term, 0) : (tr_code){"1"};
}

static void write_opening(const writer *w, const char *name)
{
    tr_bytes_printf(w->out, "static inline void %s_%td(TR_STAGE_PARAMETERS, tr_lane lane) {\n",
                    name, w->branch - w->plan->branches);
    tr_bytes_printf(w->out, "bool unbroken = true, exact = true;\nuint window = %s;\n",
                    tr_code_of_window(w->plan, w->branch).text);
    for (size_t i = 0; i < w->branch->temporaries; i++)
        tr_bytes_printf(w->out, "double t%zu;\n", i);
    EACH_INSTRUCTION(w, instruction)
    {
        const tr_term *term = term_of(w, instruction);
        if (is_field(w, instruction))
            tr_bytes_printf(w->out, "tr_reader f%u = tr_reader_of(block, %u, lane);\n", term->field,
                            term->field);
        if (term->kind == TR_TERM_CONSTANT)
            tr_bytes_printf(w->out, "t%u = %s;\n", instruction->out,
                            tr_code_of_constant(w->plan, term->node).text);
        if (has_state(w, instruction) && w->branch->kind != TR_BRANCH_SERIAL)
            tr_bytes_printf(w->out,
                            "unbroken &= f%u.history != TR_BROKEN_HISTORY;\n"
                            "exact &= f%u.digits_end == TR_ALL_DIGITS;\n",
                            field_under(w, term), field_under(w, term));
    }
    tr_bytes_printf(w->out, "bool summed = tr_takes_tiles(lane, %s, unbroken && exact);\n",
                    w->branch->kind == TR_BRANCH_SUMS ? "share.sum_tile_steps" : "0");
}

static void write_operator(const writer *w, const tr_instruction *instruction)
{
    const tr_term *term = term_of(w, instruction);
    tr_bytes_printf(w->out, "tr_finite(tr_op_%s(", term->op->name);
    if (tr_term_has_state(term))
        tr_bytes_printf(w->out, "h%u, pass.state + %s + %zu, ", instruction->term,
                        tr_code_of_state_at(w->plan, term).text, term->op->head_words);
    if (tr_term_has_state(term) && w->branch->kind != TR_BRANCH_SERIAL)
        tr_bytes_printf(w->out, "step < from%u ? TR_NAN : ", instruction->term);
    for (size_t i = 0; i < term->input_count; i++)
        tr_bytes_printf(w->out, "%st%u", i ? ", " : "", instruction->in[i]);
    tr_write_constants(w->plan, term, w->out);
    tr_bytes_printf(w->out, "))");
}

/* The statements of one step, given cellN for each field. */
static void write_step(const writer *w, bool slides_sums)
{
    tr_bytes_printf(w->out, "__global double *row = columns + tr_row_at(lane, step);\n");
    EACH_INSTRUCTION(w, instruction)
    {
        const tr_term *term = term_of(w, instruction);
        if (term->kind == TR_TERM_CONSTANT) continue;
        tr_bytes_printf(w->out, "t%u = ", instruction->out);
        if (instruction->reads_column)
            tr_bytes_printf(w->out, "row[%u * stride]", term->column);
        else if (term->kind == TR_TERM_FIELD)
            tr_bytes_printf(w->out, "tr_cell_value(cell%u, f%u, lane, step)", term->field,
                            term->field);
        else if (term->kind == TR_TERM_UNIT)
            tr_bytes_printf(w->out, "tr_read_unit(f%u, lane, step)", term->field);
        else if (slides_sums && tr_term_has_state(term))
            tr_bytes_printf(w->out, "tr_slide_sum(&sum%u, f%u, lane, step, %s)", instruction->term,
                            field_under(w, term), window_of(w, term).text);
        else
            write_operator(w, instruction);
        tr_bytes_printf(w->out, ";\n");
    }
    tr_bytes_printf(
        w->out, "%srow[%u * stride] = t%u;\n", slides_sums ? "" : "if (step >= pass.begin) ",
        w->plan->terms[w->branch->root].column, w->branch->instructions[w->branch->count - 1].out);
}

static void write_heads(const writer *w, bool stores)
{
    EACH_INSTRUCTION(w, instruction)
    {
        if (!has_state(w, instruction)) continue;
        const tr_term *term = term_of(w, instruction);
        tr_bytes_printf(w->out, "TR_%s_PASS_HEAD(h%u, %zu, pass, %s);\n", stores ? "END" : "START",
                        instruction->term, term->op->head_words,
                        tr_code_of_state_at(w->plan, term).text);
        if (!stores && w->branch->kind != TR_BRANCH_SERIAL)
            tr_bytes_printf(w->out, "uint from%u = tr_start_window(&pass, f%u, %s);\n",
                            instruction->term, field_under(w, term), window_of(w, term).text);
    }
}

/* Each step reads the next one's cells, and asks for what later ones will read. */
static void write_loop(const writer *w)
{
    EACH_INSTRUCTION(w, instruction)
    if (is_field(w, instruction))
        tr_bytes_printf(w->out,
                        "long next%u = tr_read_cell(f%u, lane, min(pass.from, pass.end - 1));\n",
                        term_of(w, instruction)->field, term_of(w, instruction)->field);
    tr_bytes_printf(w->out, "for (uint step = pass.from; step < pass.end; step++) {\n"
                            "uint soon = min(step + TR_PREFETCH_STEPS, pass.end - 1);\n");
    EACH_INSTRUCTION(w, instruction)
    {
        const tr_term *term = term_of(w, instruction);
        if (is_field(w, instruction))
            tr_bytes_printf(w->out, "TR_READ_AHEAD(cell%u, next%u, f%u);\n", term->field,
                            term->field, term->field);
        if (instruction->reads_column)
            tr_bytes_printf(w->out, "tr_prefetch(columns + %u * stride + tr_row_at(lane, soon));\n",
                            term->column);
    }
    write_step(w, false);
    tr_bytes_printf(w->out, "}\n");
}

static void write_branch(const writer *w)
{
    bool is_serial = w->branch->kind == TR_BRANCH_SERIAL;
    write_opening(w, "branch");
    tr_bytes_printf(
        w->out,
        "bool tiled = tr_takes_tiles(lane, %s, unbroken);\n"
        "tr_pass pass = tr_first_pass(TR_STAGE_ARGUMENTS, lane, tiled, summed ? window : 0);\n"
        "ulong stride = block->column_stride;\n"
        "if (pass.end) do {\n",
        is_serial ? "0" : "share.tile_steps");
    write_heads(w, false);
    write_loop(w);
    write_heads(w, true);
    tr_bytes_printf(w->out, "} while (%s);\n}\n",
                    is_serial ? "false" : "window && tr_next_pass(&pass, lane)");
}

static void write_sums(const writer *w)
{
    write_opening(w, "sums_of");
    tr_bytes_printf(w->out, "uint begin = max(window, lane.tile * share.sum_tile_steps);\n"
                            "uint end = min(lane.length, (lane.tile + 1) * share.sum_tile_steps);\n"
                            "ulong stride = block->column_stride;\n"
                            "if (!summed || begin >= end) return;\n");
    EACH_INSTRUCTION(w, instruction)
    {
        const tr_term *term = term_of(w, instruction);
        if (has_state(w, instruction))
            tr_bytes_printf(w->out, "tr_sum sum%u = tr_start_sum(f%u, lane, begin, %s, %d);\n",
                            instruction->term, field_under(w, term), window_of(w, term).text,
                            term->node->kind == TR_NODE_FIELD_MEAN);
    }
    tr_bytes_printf(w->out, "TR_UNROLL_SUMS for (uint step = begin; step < end; step++) {\n");
    EACH_INSTRUCTION(w, instruction)
    if (is_field(w, instruction))
        tr_bytes_printf(w->out, "long cell%u = tr_read_cell(f%u, lane, step);\n",
                        term_of(w, instruction)->field, term_of(w, instruction)->field);
    write_step(w, true);
    tr_bytes_printf(w->out, "}\n}\n");
}

static void write_switch(const char *name, size_t begin, size_t end, tr_bytes *out)
{
    tr_bytes_printf(out, "switch (lane.branch) {\n");
    for (size_t b = begin; b < end; b++)
        tr_bytes_printf(out, "case %zu: %s_%zu(TR_STAGE_ARGUMENTS, lane); return;\n", b, name, b);
    tr_bytes_printf(out, "}\n");
}

static void write_kernel_opening(const char *name, size_t stage, tr_bytes *out)
{
    tr_bytes_printf(out,
                    "__kernel void %s_%zu(TR_STAGE_PARAMETERS) {\n"
                    "tr_lane lane = tr_my_lane(block, share);\n"
                    "if (lane.length == 0) return;\n",
                    name, stage);
}

static void write_stage(const tr_plan *plan, size_t index, tr_bytes *out)
{
    const tr_stage *stage = &plan->stages[index];
    size_t first_sum = stage->end_of[TR_BRANCH_WINDOWS];
    size_t end = stage->end_of[TR_BRANCH_SUMS];
    if (stage->first_branch == end) return;
    for (size_t b = stage->first_branch; b < end; b++)
        write_branch(&(writer){plan, &plan->branches[b], out});
    write_kernel_opening("stage", index, out);
    write_switch("branch", stage->first_branch, end, out);
    tr_bytes_printf(out, "}\n");
    if (first_sum == end) return;

    for (size_t b = first_sum; b < end; b++)
        write_sums(&(writer){plan, &plan->branches[b], out});
    write_kernel_opening("sums", index, out);
    /* The copy for plain blocks has no branch between its loads, so many are in flight at once. */
    tr_bytes_printf(out, "if (share.plain) {\nlane.plain = true;\n");
    write_switch("sums_of", first_sum, end, out);
    tr_bytes_printf(out, "return;\n}\n");
    write_switch("sums_of", first_sum, end, out);
    tr_bytes_printf(out, "}\n");
}

void tr_write_lane_kernels(const tr_plan *plan, tr_bytes *out)
{
    size_t windows = 0;
    for (size_t t = 0; t < plan->term_count; t++)
        windows += plan->terms[t].kind == TR_TERM_OPERATOR && plan->terms[t].op->ring_words;
    tr_bytes_printf(
        out, "#define TR_HEAD\n#define TR_INTERLEAVE %d\n%s#include \"kernels/lanes.cl\"\n",
        TR_GPU_INTERLEAVE, windows > MOST_INLINED_WINDOWS ? "#define TR_CALL_STEPS\n" : "");
    for (size_t stage = 0; stage < plan->stage_count; stage++)
        write_stage(plan, stage, out);
}
