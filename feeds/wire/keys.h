/* CURVE keys, in the certificate files that CZMQ and pyzmq read and write. */
#ifndef TR_WIRE_KEYS_H
#define TR_WIRE_KEYS_H

#include "engine/base/bytes.h"

#define TR_CURVE_KEY_BYTES 32

/* Writes a new pair to NAME.key and NAME.key_secret, neither of which may exist. */
bool tr_keys_create(const char *name, tr_error *err);

/* `secret_key` may be NULL, and then need not be in the file. */
bool tr_keys_read(const char *path, uint8_t *public_key, uint8_t *secret_key, tr_error *err);

/* Adds the public key of a file, or that of each *.key in a folder. */
bool tr_keys_read_allowed(const char *path, tr_bytes *keys, tr_error *err);

#endif
