/* Ranks a cross-section or a tile in one work-group, by an MSD radix sort that stops early. The
 * digits of spread.h leave about one value in a bucket, and a value's rank is its bucket's start
 * plus what it counts there. A crowded bucket is all ties, or is split again by the highest bits
 * in which its values differ, so each round takes at least five bits off them. */
#include "kernels/cross_section/spread.h"
#include "kernels/cross_section/tiles.h"
#include "kernels/gpu/group.cl"

#define BUCKETS_PER_VALUE 2
#define BUCKETS (TILE * BUCKETS_PER_VALUE)
#define QUADS (TR_ITEMS * BUCKETS_PER_VALUE / 8) /* of counters, for each work-item */
#define BIN_BITS (31 - clz((uint)TR_GROUP))
#define CROWD 16

/* This form rules out tiles, and ordinal and dense ranks, which leaves the rest more registers. */
#define IS_USUAL TR_FORM

typedef struct {
    union {
        /* The buckets' counts and then their starts, in 16 bits each. */
        uint4 quads[BUCKETS / 8 + 1];
        uint pairs[BUCKETS / 2 + 1];
        ushort starts[BUCKETS + 1];
        double values[TILE]; /* by bucket */
    };
    uint bins[TR_GROUP + 1];   /* the last takes undefined values, which saves a branch */
    uint widths[TILE / CROWD]; /* of the bits that differ, by a crowded bucket's start */
    uint scratch[TR_GROUP_SCRATCH];
    tr_extent extent;
    uint has_crowds;
    uint must_split;
} workspace;

/* The places of a bin, a bucket or a tie in the sorted order. An undefined value's span is 0. */
TR_INLINE uint span_of(uint start, uint count)
{
    return start | count << 16;
}

TR_INLINE uint start_of(uint span)
{
    return span & 0xffff;
}

TR_INLINE uint count_of(uint span)
{
    return span >> 16;
}

TR_INLINE void clear_counters(__local workspace *space)
{
    TR_UNROLL
    for (uint i = 0; i < QUADS; i++)
        space->quads[tr_item() + i * TR_GROUP] = 0;
}

TR_INLINE tr_spread find_spread(const double *values, __local workspace *space)
{
    tr_extent mine = tr_empty_extent();
    EACH_HELD (i)
        tr_widen_extent(&mine, values[i]);
    atomic_min(&space->extent.least, mine.least);
    atomic_max(&space->extent.most, mine.most);
    atomic_min(&space->extent.below_all, mine.below_all);
    tr_group_sync();
    return tr_spread_over(space->extent);
}

/* Where an undefined value adds nothing, out of the others' way. */
TR_INLINE uint idle_bucket(void)
{
    return 2 * tr_item();
}

/* Gives the number of defined values. */
TR_INLINE uint choose_buckets(const double *values, uint *buckets, __local workspace *space)
{
    tr_spread spread = find_spread(values, space);
    EACH_HELD (i) {
        buckets[i] = tr_code_of(spread, values[i]);
        atomic_inc(&space->bins[values[i] == values[i] ? buckets[i] >> (32 - BIN_BITS) : TR_GROUP]);
    }
    tr_group_sync();
    uint count = space->bins[tr_item()];
    uint defined;
    uint start = tr_group_scan(count, &defined, space->scratch);
    space->bins[tr_item()] = span_of(start, count) * BUCKETS_PER_VALUE;
    tr_group_sync();
    EACH_HELD (i) {
        uint bin = space->bins[buckets[i] >> (32 - BIN_BITS)];
        buckets[i] = tr_bucket_of(buckets[i], BIN_BITS, start_of(bin), count_of(bin));
        buckets[i] = values[i] == values[i] ? buckets[i] : idle_bucket();
    }
    return defined;
}

TR_INLINE uint starts_of_pair(uint pair, uint *next)
{
    uint starts = (pair << 16) + *next * 0x10001;
    *next += pair * 0x10001 >> 16;
    return starts;
}

TR_INLINE void scan_counters(__local workspace *space)
{
    __local uint4 *mine = space->quads + tr_item() * QUADS;
    uint4 quads[QUADS];
    uint sums = 0;
    TR_UNROLL
    for (uint i = 0; i < QUADS; i++) {
        quads[i] = mine[i];
        sums += quads[i].x + quads[i].y + quads[i].z + quads[i].w;
    }
    uint total;
    uint next = tr_group_scan(sums * 0x10001 >> 16, &total, space->scratch);
    TR_UNROLL
    for (uint i = 0; i < QUADS; i++) {
        quads[i].x = starts_of_pair(quads[i].x, &next);
        quads[i].y = starts_of_pair(quads[i].y, &next);
        quads[i].z = starts_of_pair(quads[i].z, &next);
        quads[i].w = starts_of_pair(quads[i].w, &next);
        mine[i] = quads[i];
    }
    if (tr_item() == 0) space->starts[BUCKETS] = total;
    tr_group_sync();
}

/* Lays the values out by bucket, and turns each one's bucket into that bucket's span. */
TR_INLINE void distribute(const double *values, uint *spans, __local workspace *space)
{
    uint places[TR_ITEMS];
    EACH_HELD (i) {
        uint shift = spans[i] % 2 * 16;
        uint one = values[i] == values[i];
        places[i] = atomic_add(&space->pairs[spans[i] / 2], one << shift) >> shift & 0xffff;
    }
    if (tr_item() < TILE / CROWD) space->widths[tr_item()] = 0;
    if (tr_item() == 0) space->has_crowds = space->must_split = 0;
    tr_group_sync();
    scan_counters(space);
    uint largest = 0;
    EACH_HELD (i) {
        uint start = space->starts[spans[i]];
        uint count = space->starts[spans[i] + 1] - start;
        spans[i] = values[i] == values[i] ? span_of(start, count) : 0;
        largest = max(largest, spans[i]);
    }
    if (count_of(largest) > CROWD) space->has_crowds = 1;
    tr_group_sync();
    EACH_HELD (i)
        if (count_of(spans[i]) > 1) space->values[start_of(spans[i]) + places[i]] = values[i];
    tr_group_sync();
}

TR_INLINE ulong order_of(double value)
{
    long bits = as_long(tr_not_hoisted(value));
    return bits ^ (bits >> 63 | LONG_MIN);
}

/* Whether any crowded bucket holds more than ties. */
TR_INLINE bool measure_crowds(const double *values, const uint *spans, __local workspace *space)
{
    EACH_HELD (i) {
        if (count_of(spans[i]) <= CROWD) continue;
        double first = space->values[start_of(spans[i])];
        if (values[i] == first) continue;
        atomic_max(&space->widths[start_of(spans[i]) / CROWD],
                   (uint)(64 - clz(order_of(values[i]) ^ order_of(first))));
        space->must_split = 1;
    }
    tr_group_sync();
    return space->must_split;
}

/* Turns spans into finer buckets. */
TR_INLINE void split_crowds(const double *values, uint *spans, __local workspace *space)
{
    EACH_HELD (i) {
        uint start = start_of(spans[i]);
        uint count = count_of(spans[i]);
        uint width = count > CROWD ? space->widths[start / CROWD] : 0;
        spans[i] = count ? start * BUCKETS_PER_VALUE : idle_bucket();
        if (width == 0) continue;
        uint differing = order_of(values[i]) << (64 - width) >> 32;
        spans[i] += differing >> (clz(count * BUCKETS_PER_VALUE) + 1);
    }
}

TR_INLINE uint compared(uint span, double value, double other)
{
    span += other < value ? span_of(1, 0) : 0;
    return span + (other == value ? span_of(0, 1) : 0);
}

/* Turns the spans of buckets into the spans of ties. */
TR_INLINE void count_within_buckets(const double *values, uint *spans, __local workspace *space)
{
    EACH_HELD (i) {
        uint start = start_of(spans[i]);
        uint count = count_of(spans[i]);
        if (count < 2 || count > CROWD) continue;
        __local const double *others = space->values + start;
        spans[i] = compared(compared(start, values[i], others[0]), values[i], others[1]);
        if (count > 2) spans[i] = compared(spans[i], values[i], others[2]);
        TR_KEEP_LOOP
        for (uint at = 3; at < count; at++)
            spans[i] = compared(spans[i], values[i], others[at]);
    }
}

/* Turns buckets into the spans of ties. The counters must be clear. */
TR_INLINE void find_ties(const double *values, uint *spans, __local workspace *space)
{
    for (;;) {
        distribute(values, spans, space);
        if (!space->has_crowds || !measure_crowds(values, spans, space)) break;
        split_crowds(values, spans, space);
        clear_counters(space);
        tr_group_sync();
    }
    count_within_buckets(values, spans, space);
}

TR_INLINE void reset_counters(__local workspace *space)
{
    tr_group_sync();
    clear_counters(space);
    tr_group_sync();
}

/* Gives each tie one place, however long it is. */
TR_INLINE void make_dense(uint *spans, __local workspace *space)
{
    reset_counters(space);
    EACH_HELD (i)
        if (count_of(spans[i])) space->starts[start_of(spans[i])] = 1;
    tr_group_sync();
    scan_counters(space);
    EACH_HELD (i)
        if (count_of(spans[i])) spans[i] = span_of(space->starts[start_of(spans[i])], 1);
}

/* Makes each tie a bucket, whose values are the numbers of its rows. */
TR_INLINE void number_ties(double *values, uint *spans, __local workspace *space)
{
    EACH_HELD (i) {
        values[i] = count_of(spans[i]) ? as_double((uint2)(held_row(i), 0x40000000)) : TR_NAN;
        spans[i] = start_of(spans[i]) * BUCKETS_PER_VALUE;
    }
    reset_counters(space);
}

TR_INLINE void plant_tree(__global const double *inputs, const uint *spans, uint defined,
                          __global double *tree, __local workspace *space)
{
    tr_group_sync();
    EACH_HELD (i) {
        /* A crowded tie is in its place already. */
        uint count = count_of(spans[i]) > CROWD ? 0 : count_of(spans[i]);
        double value = count ? tr_unsigned_zero(inputs[held_row(i)]) : 0;
        TR_KEEP_LOOP
        for (uint at = 0; at < count; at++)
            space->values[start_of(spans[i]) + at] = value;
    }
    tr_group_sync();
    EACH_HELD (i) {
        uint place = place_of_node(held_row(i));
        tree[held_row(i)] = place < defined ? space->values[place] : TR_NAN;
    }
}

TR_INLINE uint doubled_rank(uint span, uint kind)
{
    return tr_doubled_rank(kind, start_of(span), count_of(span));
}

TR_INLINE void write_result(__global double *outputs, uint length, uint i, uint span, double result)
{
    result = tr_not_hoisted(count_of(span) ? result : TR_NAN);
    if (held_row(i) < length) outputs[held_row(i)] = result;
}

/* The ranges are tiles if `trees` is given. */
TR_KERNEL rank_ranges(__global double *columns, tr_job_list list, __global const tr_range *ranges,
                      uint first_range, __global double *trees)
{
    __local workspace space;
    tr_column_job job = list.jobs[get_group_id(1)];
    tr_range range = ranges[first_range + get_group_id(0)];
    uint length = range.end - range.begin;
    __global const double *inputs = columns + job.input + range.begin;
    double values[TR_ITEMS];
    EACH_HELD (i)
        values[i] = tr_unsigned_zero(held_row(i) < length ? inputs[held_row(i)] : TR_NAN);
    clear_counters(&space);
    space.bins[tr_item()] = 0;
    if (tr_item() == 0) space.extent = tr_empty_extent();
    tr_group_sync();

    uint spans[TR_ITEMS];
    uint defined = choose_buckets(values, spans, &space);
    for (bool is_last = IS_USUAL || job.kind != TR_CROSS_RANK_ORDINAL;; is_last = true) {
        find_ties(values, spans, &space);
        if (is_last) break;
        number_ties(values, spans, &space);
    }
    if (!IS_USUAL && job.kind == TR_CROSS_RANK_DENSE) make_dense(spans, &space);

    __global double *outputs = columns + job.output + range.begin;
    if (!IS_USUAL && trees) {
        EACH_HELD (i)
            write_result(
                outputs, length, i, spans[i],
                tile_result(node_at_place(start_of(spans[i])), doubled_rank(spans[i], job.kind)));
    } else {
        EACH_HELD (i)
            write_result(outputs, length, i, spans[i],
                         tr_half_of(doubled_rank(spans[i], job.kind)));
    }
    ulong tree = get_group_id(1) * get_num_groups(0) + get_group_id(0);
    if (!IS_USUAL && trees) plant_tree(inputs, spans, defined, trees + tree * TILE, &space);
}
