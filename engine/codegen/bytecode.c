#include "engine/codegen/bytecode.h"

#include "kernels/bytecode.h"

_Static_assert(TR_ORDER_ARGUMENTS == TR_MAX_ARGUMENTS, "an order holds any operator's arguments");

uint32_t tr_action_of(const tr_plan *plan, const tr_operator *op)
{
    uint32_t index = 0;
    while (plan->terms[plan->first_uses[index]].op != op)
        index++;
    return TR_ORDER_OPERATOR + index;
}

static void describe_operator(const tr_plan *plan, const tr_branch *branch,
                              const tr_instruction *instruction, tr_plan_order *order)
{
    const tr_term *term = &plan->terms[instruction->term];
    order->action = tr_action_of(plan, term->op);
    order->state_at = term->state_at;
    memcpy(order->inputs, instruction->in, sizeof instruction->in);
    for (size_t i = 0; i < term->op->constant_count; i++)
        order->constants[i] = tr_term_constant(plan, term, i);
    if (!tr_is_field_window(plan, branch, instruction)) return;
    order->place = tr_field_under(plan, term);
    order->window = term->op->ring_words ? (uint32_t)order->constants[0] : 1;
    order->tiled_head_words = (uint32_t)term->op->head_words;
}

static tr_plan_order order_of(const tr_plan *plan, const tr_branch *branch,
                              const tr_instruction *instruction)
{
    const tr_term *term = &plan->terms[instruction->term];
    tr_plan_order order = {.temporary = instruction->out, .place = term->field};
    if (instruction->reads_column) {
        order.action = TR_ORDER_LOAD;
        order.place = term->column;
    } else if (term->kind == TR_TERM_CONSTANT) {
        order.action = TR_ORDER_FILL;
        order.constants[0] = tr_finite(term->node->value);
    } else if (term->kind == TR_TERM_OPERATOR) {
        describe_operator(plan, branch, instruction, &order);
    } else {
        order.action = term->kind == TR_TERM_FIELD ? TR_ORDER_FIELD : TR_ORDER_UNIT;
    }
    return order;
}

void tr_write_orders(const tr_plan *plan, tr_bytes *out)
{
    const tr_branch *end = plan->branches + plan->branch_count;
    size_t at = plan->branch_count * sizeof(tr_branch_orders);
    for (const tr_branch *branch = plan->branches; branch < end; branch++) {
        tr_branch_orders orders = {.orders_at = at,
                                   .state_at = branch->state_at,
                                   .count = (uint32_t)branch->count + 1,
                                   .fill_count = (uint32_t)branch->constant_count,
                                   .window = (uint32_t)branch->window,
                                   .takes_tiles = branch->kind != TR_BRANCH_SERIAL,
                                   .only_sums = branch->kind == TR_BRANCH_SUMS};
        tr_bytes_add(out, &orders, sizeof orders);
        at += orders.count * sizeof(tr_plan_order);
    }
    for (const tr_branch *branch = plan->branches; branch < end; branch++) {
        tr_plan_order order = {0};
        for (size_t i = 0; i < branch->count; i++) {
            order = order_of(plan, branch, &branch->instructions[i]);
            tr_bytes_add(out, &order, sizeof order);
        }
        order = (tr_plan_order){.action = TR_ORDER_STORE,
                                .temporary = order.temporary,
                                .place = plan->terms[branch->root].column};
        tr_bytes_add(out, &order, sizeof order);
    }
}
