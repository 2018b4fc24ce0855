/* A program has a function for each operator in use, which steps a strip: some neighbouring lanes
 * on a CPU, and some steps of one lane on a GPU. Each chain calls those, or bytecode does. */
#include "engine/codegen/source.h"

#include "engine/base/memory.h"
#include "kernels/bytecode.h"

enum { MOST_STRIP_LANES = 1024, MOST_TEMPORARY_BYTES = 256 << 10, MOST_INLINED_INSTRUCTIONS = 48 };

/* Rounded up, so that many plans share a program. */
static size_t count_temporaries(const tr_plan *plan)
{
    return tr_round_up(tr_max_size(plan->temporaries, 1), plan->interprets ? 16 : 8);
}

size_t tr_strip_capacity(const tr_plan *plan)
{
    size_t lanes = MOST_STRIP_LANES;
    while (lanes > TR_CPU_INTERLEAVE &&
           lanes * count_temporaries(plan) * sizeof(double) > MOST_TEMPORARY_BYTES)
        lanes /= 2;
    return lanes;
}

static bool has_chain(tr_program_kind kind, const tr_chain *chain)
{
    if (kind == TR_PROGRAM_SERIAL) return chain->kind == TR_CHAIN_SERIAL;
    if (kind == TR_PROGRAM_SUM_TILES) return chain->kind == TR_CHAIN_SUMS;
    return kind == TR_PROGRAM_CPU || kind == TR_PROGRAM_FIRST_TILE ||
           chain->kind != TR_CHAIN_SERIAL;
}

bool tr_is_large(const tr_plan *plan, tr_program_kind kind)
{
    size_t count = 0;
    for (size_t b = 0; b < plan->chain_count; b++)
        if (has_chain(kind, &plan->chains[b])) count += plan->chains[b].size;
    return plan->interprets || count > MOST_INLINED_INSTRUCTIONS;
}

bool tr_uses_bytecode(const tr_plan *plan, tr_program_kind kind)
{
    return kind == TR_PROGRAM_FIRST_TILE ||
           (kind != TR_PROGRAM_SUM_TILES && tr_is_large(plan, kind));
}

/* Whether it is a program of tiles with windows in them, and is not interpreted. */
static bool writes_out_windows(const tr_plan *plan, tr_program_kind kind)
{
    return kind > TR_PROGRAM_SERIAL && kind < TR_PROGRAM_SUM_TILES && !tr_uses_bytecode(plan, kind);
}

static void write_later_arguments(const tr_operator *op, tr_bytes *out)
{
    for (size_t i = 1; i < op->input_count; i++)
        tr_bytes_printf(out, ", in%zu[i]", i);
    for (size_t i = 0; i < op->constant_count; i++)
        tr_bytes_printf(out, ", c%zu", i);
    tr_bytes_printf(out, ")");
}

static void write_fast_path(const tr_operator *op, tr_bytes *out)
{
    tr_bytes_printf(out, "TR_STRIP_FAST_PATH(%s, %zu, (head, in0[i]", op->name, op->head_words);
    write_later_arguments(op, out);
}

static void write_body(const tr_operator *op, tr_bytes *out)
{
    bool averages = tr_operator_is(op, "field_mean");
    if (!op->head_words)
        tr_bytes_printf(out, "TR_STRIP_STATELESS(%s", op->name);
    else if (averages || tr_operator_is(op, "field_sum"))
        tr_bytes_printf(out, "TR_STRIP_EXACT(%s, %s, %d, in0, in1, c0", op->name,
                        averages ? "mean" : "sum", averages);
    else if (op->is_two_phase)
        tr_bytes_printf(out, "TR_STRIP_TWO_PHASE(%s, %zu, %zu, in0, in%zu, c0, %s", op->name,
                        op->head_words, op->slot_words, op->input_count - 1,
                        op->constant_count > 1 ? "c1" : "0");
    else if (op->has_fast_path)
        write_fast_path(op, out);
    else
        tr_bytes_printf(out, "TR_STRIP_%s(%s, %zu", op->slot_words ? "RING" : "RECURRENCE",
                        op->name, op->head_words);
    tr_bytes_printf(out, op->head_words ? ", TR_IF_PRESENT(i, in0[i])" : ", in0[i]");
    write_later_arguments(op, out);
    tr_bytes_printf(out, ";\n");
}

static void write_function(const tr_operator *op, tr_bytes *out)
{
    if (op->loop) tr_write_loop(op, out);
    tr_bytes_printf(out,
                    "TR_STRIP_FUNCTION strip_%s(const tr_strip *restrict strip, ulong at, "
                    "double *restrict out",
                    op->name);
    for (size_t i = 0; i < op->input_count; i++)
        tr_bytes_printf(out, ", const double *restrict in%zu", i);
    for (size_t i = 0; i < op->constant_count; i++)
        tr_bytes_printf(out, ", double c%zu", i);
    tr_bytes_printf(out, ") {\n");
    write_body(op, out);
    tr_bytes_printf(out, "}\n");
}

static void write_start(const tr_operator *op, tr_bytes *out)
{
    tr_bytes_printf(out,
                    "TR_INLINED uint start_%s(tr_strip *strip, uint n, ulong at, double option) {\n"
                    "TR_START_TWO_PHASE(%s, %zu, %zu);\n}\n",
                    op->name, op->name, op->head_words, op->slot_words);
}

static void write_definitions(const tr_plan *plan, tr_program_kind kind, bool regular,
                              tr_bytes *out)
{
    static const char *const of_gpu[TR_PROGRAM_KINDS] = {
        [TR_PROGRAM_FIRST_TILE] = "TR_FIRST_TILE\n#define TR_STRIP 16",
        [TR_PROGRAM_SERIAL] = "TR_FIRST_TILE\n#define TR_STRIP 8\n#define TR_PREFETCHES",
        [TR_PROGRAM_LONG_FIRST_TILE] = "TR_FIRST_TILE\n#define TR_STRIP 8\n#define TR_PREFETCHES",
        [TR_PROGRAM_LATER_TILES] = "TR_STRIP 8\n#define TR_PREFETCHES",
        [TR_PROGRAM_LOCAL_TILES] = "TR_STRIP 8\n#define TR_LOCAL_STATE",
        [TR_PROGRAM_SUM_TILES] = "TR_SUM_TILES\n#define TR_STRIP 16"};
    bool is_cpu = kind == TR_PROGRAM_CPU;
    if (is_cpu) {
        tr_bytes_printf(out, "#define TR_STRIP %zu\n", tr_strip_capacity(plan));
    } else {
        tr_bytes_printf(out, "#define %s\n#define TR_FIELDS %zu\n", of_gpu[kind],
                        tr_uses_bytecode(plan, kind) ? 0 : plan->field_count);
        if (writes_out_windows(plan, kind)) tr_bytes_printf(out, "#define TR_WINDOW_TILES\n");
        if (regular) tr_bytes_printf(out, "#define TR_REGULAR_BLOCK\n");
    }
    if (tr_uses_bytecode(plan, kind)) tr_bytes_printf(out, "#define TR_BYTECODE\n");
    tr_bytes_printf(out, "#define TR_HEAD\n#define TR_INTERLEAVE %d\n#include \"kernels/%s.cl\"\n",
                    is_cpu ? TR_CPU_INTERLEAVE : TR_GPU_INTERLEAVE,
                    is_cpu ? "cpu/steady_state" : "gpu/exact_sums");
}

/* These two define run_chain, and differ in whether the plan is in the text. */
static void write_chains(const tr_plan *plan, tr_program_kind kind, tr_bytes *out)
{
    for (size_t b = 0; b < plan->chain_count; b++)
        if (has_chain(kind, &plan->chains[b])) tr_write_chain(plan, kind, &plan->chains[b], out);
    tr_bytes_printf(out,
                    "TR_STRIP_FUNCTION run_chain(tr_strip *strip, __global const double *numbers, "
                    "uint index) {\nswitch (index) {\n");
    for (size_t b = 0; b < plan->chain_count; b++)
        if (has_chain(kind, &plan->chains[b]))
            tr_bytes_printf(out, "case %zu: chain_%zu(strip, numbers); break;\n", b, b);
    tr_bytes_printf(out, "}\n}\n");
}

static void write_interpreter(const tr_plan *plan, tr_bytes *out)
{
    tr_bytes_printf(out, "#include \"kernels/bytecode.h\"\n"
                         "static inline void tr_run_operator(tr_strip *strip, "
                         "__global const tr_bytecode *code, tr_temporary *t) {\n"
                         "switch (code->opcode) {\n");
    for (size_t index = 0; index < plan->operator_count; index++) {
        const tr_operator *op = plan->operators[index];
        tr_bytes_printf(out, "case %zu: strip_%s(strip, code->state_at, t[code->temporary]",
                        TR_OPCODE_OPERATOR + index, op->name);
        for (size_t i = 0; i < op->input_count; i++)
            tr_bytes_printf(out, ", t[code->inputs[%zu]]", i);
        for (size_t i = 0; i < op->constant_count; i++)
            tr_bytes_printf(out, ", code->constants[%zu]", i);
        tr_bytes_printf(out, "); break;\n");
    }
    tr_bytes_printf(out,
                    "}\n}\n#define TR_TEMPORARIES %zu\n#include \"kernels/bytecode.cl\"\n"
                    "#define run_chain tr_interpret_chain\n",
                    count_temporaries(plan));
}

void tr_write_program(const tr_plan *plan, tr_program_kind kind, bool regular, tr_bytes *out)
{
    write_definitions(plan, kind, regular, out);
    for (size_t index = 0; index < plan->operator_count; index++) {
        const tr_operator *op = plan->operators[index];
        write_function(op, out);
        if (op->is_two_phase && writes_out_windows(plan, kind)) write_start(op, out);
    }
    if (tr_uses_bytecode(plan, kind))
        write_interpreter(plan, out);
    else
        write_chains(plan, kind, out);
    tr_bytes_printf(out, "#include \"kernels/stage.cl\"\n");
}
