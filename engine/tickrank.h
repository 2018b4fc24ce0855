/* The public interface of libtickrank. Every other header is internal and may change. */
#ifndef TICKRANK_H
#define TICKRANK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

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

#ifdef __cplusplus
}
#endif

#endif
