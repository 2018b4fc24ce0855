/* Compiled programs on disk. It is only a cache: whatever goes wrong with it counts as a miss. */
#ifndef TR_PROGRAM_CACHE_H
#define TR_PROGRAM_CACHE_H

#include "engine/device/device.h"

/* A built program that the caller owns, or NULL. A source always has the same options. */
cl_program tr_program_cache_load(const tr_device *device, const char *source, const char *options);

void tr_program_cache_save(const tr_device *device, const char *source, cl_program program);

#endif
