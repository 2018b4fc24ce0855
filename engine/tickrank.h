/* The public interface of libtickrank. Every other header is internal and may change. */
#ifndef TICKRANK_H
#define TICKRANK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The shared library exports what is declared here, and nothing else. */
#pragma GCC visibility push(default)

#define TR_VERSION "0.1.0"

/* Why a call failed. A call that fails returns false or NULL and fills the error it was given. */
typedef struct tr_error tr_error;

/* The caller owns the result, which is NULL when memory is short. */
tr_error *tr_error_new(void);

/* Borrowed; valid until the error is filled again or freed. */
const char *tr_error_message(const tr_error *err);

/* Accepts NULL. */
void tr_error_free(tr_error *err);

/* Where work runs. Threads may share one. */
typedef struct tr_device tr_device;

/* `name` is "gpu", "cpu", "scalar", or an index that `tickrank devices` prints. A device that is
 * not there is an error. The caller owns the result. */
tr_device *tr_device_open(const char *name, tr_error *err);

/* Borrowed from the device. */
const char *tr_device_name(const tr_device *device);

/* Free what uses the device first. Accepts NULL. */
void tr_device_close(tr_device *device);

/* Sorts. All are stable and ascending, and work in place on the caller's arrays. `values` move with
 * their keys, and may be NULL. Among floating keys -0 ties with 0, and NaNs tie and come last. */
typedef enum { TR_KEY_U32, TR_KEY_I32, TR_KEY_F32, TR_KEY_U64, TR_KEY_I64, TR_KEY_F64 } tr_key_type;

/* The most keys in one call. */
#define TR_MAX_KEYS 0x7fffffff

/* Keeps kernels and scratch memory from call to call. Use from one thread at a time. */
typedef struct tr_sorter tr_sorter;

/* The caller owns the result, which borrows the device. */
tr_sorter *tr_sorter_new(tr_device *device, tr_error *err);

/* Accepts NULL. */
void tr_sorter_free(tr_sorter *sorter);

/* Sorts by bits [begin_bit, end_bit) of each key; 0 and the key's width sort by all of it. Signed
 * and floating keys are first mapped to unsigned ones of the same order. */
bool tr_radix_sort(tr_sorter *sorter, tr_key_type type, void *keys, uint32_t *values, size_t count,
                   unsigned begin_bit, unsigned end_bit, tr_error *err);

/* The same for each segment [offsets[i], offsets[i + 1]). The segment_count + 1 offsets start at 0
 * and never fall. */
bool tr_segmented_sort(tr_sorter *sorter, tr_key_type type, void *keys, uint32_t *values,
                       const uint32_t *offsets, size_t segment_count, unsigned begin_bit,
                       unsigned end_bit, tr_error *err);

/* Sorts by comparing, which is quickest for keys that are nearly in order. */
bool tr_merge_sort(tr_sorter *sorter, tr_key_type type, void *keys, uint32_t *values, size_t count,
                   tr_error *err);

/* Merges the runs [0, split) and [split, count), which must each be sorted. */
bool tr_merge(tr_sorter *sorter, tr_key_type type, void *keys, uint32_t *values, size_t split,
              size_t count, tr_error *err);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
