#include "engine/portfolio/targets.h"

#include "engine/base/memory.h"
#include "kernels/portfolio/portfolio.h"

bool tr_signals_add(tr_signal_queue *queue, const tr_tape *tape, uint64_t time, tr_error *err)
{
    size_t waiting = queue->end - queue->first;
    if (queue->first > 4 * waiting) {
        memmove(queue->items, queue->items + queue->first, waiting * sizeof *queue->items);
        queue->first = 0;
        queue->end = waiting;
    }
    if (!TR_GROW(queue->items, queue->capacity, queue->end + tape->end - tape->begin, err))
        return false;
    const tr_tape now = *tape;
    tr_signal *signal = queue->items + queue->end;
    for (uint32_t row = now.begin; row < now.end; row++)
        *signal++ = (tr_signal){now.bars[row].symbol, tr_true(tr_rule_at(&now, TR_RULE_WHERE, row)),
                                time, now.time_ns, tr_rule_at(&now, TR_RULE_TARGET, row)};
    queue->end += now.end - now.begin;
    return true;
}

const tr_signal *tr_signals_take(tr_signal_queue *queue, uint64_t time, size_t lag, size_t *count)
{
    size_t first = queue->first;
    for (size_t high = queue->end; queue->first < high;) {
        size_t middle = (queue->first + high) / 2;
        if (queue->items[middle].time + lag <= time)
            queue->first = middle + 1;
        else
            high = middle;
    }
    *count = queue->first - first;
    return *count ? queue->items + first : NULL;
}

void tr_signals_save(const tr_signal_queue *queue, const tr_symbols *symbols, tr_bytes *out)
{
    tr_bytes_add_u64(out, queue->end - queue->first);
    for (size_t i = queue->first; i < queue->end; i++) {
        tr_signal signal = queue->items[i];
        tr_symbol_save(symbols, signal.symbol, out);
        signal.symbol = 0;
        tr_bytes_add(out, &signal, sizeof signal);
    }
}

bool tr_signals_restore(tr_signal_queue *queue, tr_symbols *symbols, tr_cursor *in, tr_error *err)
{
    for (uint64_t left = tr_cursor_u64(in); left > 0; left--) {
        uint32_t symbol;
        if (!tr_symbol_restore(symbols, &symbol, in, err) ||
            !TR_GROW(queue->items, queue->capacity, queue->end + 1, err))
            return false;
        tr_cursor_read(in, &queue->items[queue->end], sizeof *queue->items);
        queue->items[queue->end++].symbol = symbol;
    }
    return tr_cursor_ok(in, err);
}

/* The value that a descending sort would put at `place`, by quickselect. */
static double select_value(double *values, size_t count, size_t place)
{
    ptrdiff_t wanted = (ptrdiff_t)place;
    for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
        double pivot = values[low + (high - low) / 2];
        ptrdiff_t left = low;
        ptrdiff_t right = high;
        while (left <= right) {
            while (values[left] > pivot)
                left++;
            while (values[right] < pivot)
                right--;
            if (left > right) break;
            double moved = values[left];
            values[left++] = values[right];
            values[right--] = moved;
        }
        if (right < wanted) low = left;
        if (wanted < left) high = right;
    }
    return values[place];
}

/* One side of a portfolio of scores: all that are better than the last one in, and its ties. */
typedef struct {
    double sign, last, weight, tied_weight;
} side;

static side find_side(double size, double sign, const double *scores, size_t count, double *scratch)
{
    size_t defined = 0;
    for (size_t i = 0; size != 0 && i < count; i++)
        if (!isnan(scores[i])) scratch[defined++] = sign * scores[i];
    if (defined == 0) return (side){.last = INFINITY};
    double total = (double)defined;
    double last = select_value(scratch, defined, (size_t)tr_side_slots(size, total) - 1);
    double ahead = 0;
    double tied = 0;
    for (size_t i = 0; i < defined; i++) {
        ahead += scratch[i] > last;
        tied += scratch[i] == last;
    }
    return (side){sign, last, tr_side_weight(size, 0, 1, total),
                  tr_side_weight(size, ahead, tied, total)};
}

static double weight_on(side on, double score)
{
    return on.sign * score > on.last ? on.weight : on.sign * score == on.last ? on.tied_weight : 0;
}

void tr_weigh(tr_strategy_kind kind, const tr_study_settings *study, double *values, size_t count,
              double *scratch)
{
    if (kind == TR_BY_SCORE) {
        side top = find_side(study->top, 1, values, count, scratch);
        side bottom = find_side(study->bottom, -1, values, count, scratch);
        for (size_t i = 0; i < count; i++)
            values[i] = weight_on(top, values[i]) - weight_on(bottom, values[i]);
        return;
    }
    double share = kind == TR_BY_WEIGHT ? 1 : 1 / (double)count;
    for (size_t i = 0; i < count; i++) {
        double position = kind == TR_BY_SIGNAL ? tr_signal_position(values[i]) : values[i];
        values[i] = kind == TR_BY_EQUAL_WEIGHTS ? share : tr_weight(position, share);
    }
}
