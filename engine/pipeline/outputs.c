#include "engine/pipeline/outputs.h"

#include <stdlib.h>

static const char *const stored_fields[TR_STORED_FIELDS] = {"open", "high", "low", "close",
                                                            "volume"};

bool tr_graph_reads(const tr_graph *graph, const char *field)
{
    for (const tr_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        bool names_field = node->kind == TR_NODE_FIELD || node->kind == TR_NODE_FIELD_SUM ||
                           node->kind == TR_NODE_FIELD_MEAN;
        if (names_field && strcmp(node->text, field) == 0) return true;
    }
    return false;
}

bool tr_layout_narrow(const tr_layout *offered, const tr_graph *graph, tr_layout *used,
                      tr_error *err)
{
    *used = (tr_layout){.ticks = offered->ticks, .dates_only = offered->dates_only};
    for (size_t i = 0; i < offered->field_count; i++) {
        bool is_used = tr_graph_reads(graph, offered->names[i]);
        for (size_t stored = 0; stored < TR_STORED_FIELDS; stored++)
            is_used |= strcmp(offered->names[i], stored_fields[stored]) == 0;
        if (is_used && !tr_layout_add(used, offered->names[i], err)) return false;
    }
    return true;
}

/* Gives its column. */
static int add_node(tr_outputs *outputs, const char **names, const char *name, uint32_t node)
{
    size_t column = outputs->field_count + outputs->node_count;
    names[column] = name;
    outputs->nodes[outputs->node_count++] = node;
    return (int)column;
}

bool tr_outputs_find(tr_outputs *outputs, const tr_graph *graph, const tr_layout *bars,
                     const tr_pipeline_options *options, tr_error *err)
{
    tr_columns *columns = &outputs->columns;
    const char **names = calloc(TR_STORED_FIELDS + graph->formula_count + 2, sizeof *names);
    *columns = tr_columns_of(names, 0, options->symbols, options->settings->calendar);
    columns->ticks = bars->ticks;
    columns->dates_only = bars->dates_only;
    outputs->nodes = calloc(graph->formula_count + 2, sizeof *outputs->nodes);
    if (!names || !outputs->nodes) return tr_fail_memory(err);

    for (size_t i = 0; i < TR_STORED_FIELDS; i++) {
        int field = tr_layout_find(bars, stored_fields[i]);
        if (field < 0) continue;
        names[outputs->field_count] = stored_fields[i];
        outputs->fields[outputs->field_count++] = (size_t)field;
    }
    const tr_formula *end = graph->formulas + graph->formula_count;
    for (const tr_formula *formula = graph->formulas; formula < end; formula++) {
        if (formula->role != TR_FORMULA_STORED) continue;
        int column = add_node(outputs, names, formula->name, formula->node);
        if (formula->is_rank) columns->last_rank = column;
    }
    columns->stored_count = outputs->field_count + outputs->node_count;
    for (const tr_formula *formula = graph->formulas; formula < end; formula++)
        if (formula->role == TR_FORMULA_ALERT)
            add_node(outputs, names, formula->name, formula->node);
    columns->alert_count = outputs->field_count + outputs->node_count - columns->stored_count;
    if (options->where_as_column && graph->where != TR_NO_NODE)
        columns->where = add_node(outputs, names, "where", graph->where);
    if (options->keep_as_column && graph->keep != TR_NO_NODE)
        columns->keep = add_node(outputs, names, "keep", graph->keep);
    return true;
}

void tr_outputs_free(tr_outputs *outputs)
{
    free((void *)outputs->columns.names);
    free(outputs->nodes);
}
