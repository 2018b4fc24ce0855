/* What the TR_GROUP work-items of a group do together. Every one of them must make each call. */
#include "kernels/sort/keys.h"

/* NVIDIA's compiler heeds no limit on registers once it is told the size of a group. */
#if TR_NVIDIA && TR_MOST_REGISTERS
#define TR_KERNEL __kernel void
#else
#define TR_KERNEL __kernel __attribute__((reqd_work_group_size(TR_GROUP, 1, 1))) void
#endif

/* For loops that rarely go round more than a few times. */
#define TR_KEEP_LOOP _Pragma("unroll 1")

/* A warp is 32 neighbouring work-items. On NVIDIA they run together, and need no barrier. */
#define TR_WARP 32
#define TR_WARPS (TR_GROUP / TR_WARP)

TR_INLINE uint tr_item(void)
{
    return get_local_id(0);
}

TR_INLINE void tr_group_sync(void)
{
    barrier(CLK_LOCAL_MEM_FENCE);
}

enum { TR_FOLD_SUM, TR_FOLD_MAX };

TR_INLINE long tr_fold(long a, long b, int how)
{
    return how == TR_FOLD_SUM ? a + b : max(a, b);
}

#if TR_NVIDIA && TR_GROUP >= TR_WARP

/* Keeps arrays in registers. Elsewhere it would only slow the compiler. */
#define TR_UNROLL _Pragma("unroll")
#define TR_GROUP_SCRATCH TR_WARP

/* Keeps what is computed from it inside its branch, where it takes no registers from the rest. */
TR_INLINE double tr_not_hoisted(double number)
{
    __asm__ volatile("" : "+d"(number));
    return number;
}

TR_INLINE void tr_warp_sync(void)
{
    __asm__ volatile("bar.warp.sync -1;" ::: "memory");
}

TR_INLINE uint tr_warp_running_sum(uint number)
{
    TR_UNROLL
    for (uint step = 1; step < TR_WARP; step *= 2)
        __asm__ volatile("{ .reg .pred found; .reg .u32 lower;"
                         "shfl.sync.up.b32 lower|found, %0, %1, 0, -1;"
                         "@found add.u32 %0, %0, lower; }"
                         : "+r"(number)
                         : "r"(step));
    return number;
}

TR_INLINE uint tr_warp_read(uint number, uint lane)
{
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(number) : "r"(lane));
    return number;
}

TR_INLINE uint tr_warp_match(uint byte, __local uint *scratch)
{
    uint peers = ~0u;
    TR_UNROLL
    for (uint bit = 1; bit < 256; bit *= 2) {
        uint alike;
        __asm__ volatile("{ .reg .pred set; setp.ne.u32 set, %1, 0;"
                         "vote.sync.ballot.b32 %0, set, -1;"
                         "@!set not.b32 %0, %0; }"
                         : "=r"(alike)
                         : "r"(byte & bit));
        peers &= alike;
    }
    tr_warp_sync();
    return peers;
}

TR_INLINE uint tr_group_scan(uint number, uint *total, __local uint *scratch)
{
    uint lane = tr_item() % TR_WARP;
    uint warp = tr_item() / TR_WARP;
    uint running = tr_warp_running_sum(number);
    if (lane == TR_WARP - 1) scratch[warp] = running;
    tr_group_sync();
    uint warp_sum = lane < TR_WARPS ? scratch[lane] : 0;
    uint warps_running = tr_warp_running_sum(warp_sum);
    *total = tr_warp_read(warps_running, TR_WARP - 1);
    return tr_warp_read(warps_running - warp_sum, warp) + running - number;
}

TR_INLINE long tr_warp_wide_read(long number, uint lane)
{
    uint2 halves = as_uint2(number);
    return as_long((uint2)(tr_warp_read(halves.x, lane), tr_warp_read(halves.y, lane)));
}

TR_INLINE long tr_group_wide_scan(long number, long *total, __local long *scratch)
{
    uint lane = tr_item() % TR_WARP;
    long running = number;
    TR_UNROLL
    for (uint step = 1; step < TR_WARP; step *= 2) {
        long lower = tr_warp_wide_read(running, lane - step);
        running += lane >= step ? lower : 0;
    }
    if (lane == TR_WARP - 1) scratch[tr_item() / TR_WARP] = running;
    tr_group_sync();
    *total = 0;
    TR_UNROLL
    for (uint warp = 0; warp < TR_WARPS; warp++) {
        if (warp == tr_item() / TR_WARP) running += *total;
        *total += scratch[warp];
    }
    return running - number;
}

TR_INLINE long tr_warp_fold(long number, uint lanes, int how)
{
    TR_UNROLL
    for (uint step = 1; step < lanes; step *= 2)
        number = tr_fold(number, tr_warp_wide_read(number, tr_item() % TR_WARP ^ step), how);
    return number;
}

TR_INLINE long tr_group_fold(long number, int how, __local long *scratch)
{
    number = tr_warp_fold(number, TR_WARP, how);
    if (TR_WARPS == 1) return number;
    tr_group_sync();
    if (tr_item() % TR_WARP == 0) scratch[tr_item() / TR_WARP] = number;
    tr_group_sync();
    return tr_warp_fold(scratch[tr_item() % TR_WARPS], TR_WARPS, how);
}

#else

#define TR_UNROLL
#define TR_GROUP_SCRATCH TR_GROUP
#define tr_not_hoisted(number) (number)

TR_INLINE void tr_warp_sync(void)
{
    tr_group_sync();
}

/* A bit for each lane of the warp that has the same byte. Syncs the warp, which must sync again
 * before `scratch` is next used. */
TR_INLINE uint tr_warp_match(uint byte, __local uint *scratch)
{
    scratch[tr_item()] = byte;
    tr_warp_sync();
    __local const uint *warp = scratch + tr_item() / TR_WARP * TR_WARP;
    uint peers = 0;
    for (uint lane = 0; lane < TR_WARP; lane++)
        peers |= (uint)(warp[lane] == byte) << lane;
    return peers;
}

/* The sum of the numbers of earlier work-items. Syncs the group, which must sync again before
 * `scratch` is next used. */
#define TR_DEFINE_SCAN(name, type)                                        \
    TR_INLINE type name(type number, type *total, __local type *scratch)  \
    {                                                                     \
        type running = scratch[tr_item()] = number;                       \
        tr_group_sync();                                                  \
        for (uint step = 1; step < TR_GROUP; step *= 2) {                 \
            running += tr_item() >= step ? scratch[tr_item() - step] : 0; \
            tr_group_sync();                                              \
            scratch[tr_item()] = running;                                 \
            tr_group_sync();                                              \
        }                                                                 \
        *total = scratch[TR_GROUP - 1];                                   \
        return running - number;                                          \
    }

TR_DEFINE_SCAN(tr_group_scan, uint)
TR_DEFINE_SCAN(tr_group_wide_scan, long)

/* Gives everyone the sum or the largest of all the numbers. Syncs before it writes `scratch`. */
TR_INLINE long tr_group_fold(long number, int how, __local long *scratch)
{
    tr_group_sync();
    scratch[tr_item()] = number;
    for (uint step = TR_GROUP / 2; step > 0; step /= 2) {
        tr_group_sync();
        if (tr_item() < step)
            scratch[tr_item()] = tr_fold(scratch[tr_item()], scratch[tr_item() + step], how);
    }
    tr_group_sync();
    return scratch[0];
}

#endif
