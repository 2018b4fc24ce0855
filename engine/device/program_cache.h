/* Compiled programs on disk. It is only a cache: whatever goes wrong with it counts as a miss. */
#ifndef TR_PROGRAM_CACHE_H
#define TR_PROGRAM_CACHE_H

#include "engine/device/device.h"

typedef struct {
    char text[64];
} tr_build_options;

/* For the source and for its binary alike. One that defines TR_MOST_REGISTERS asks NVIDIA's
 * compiler for no more a work-item, so that several large work-groups fit a compute unit. */
tr_build_options tr_options_of(const tr_device *device, const char *source);

/* A built program that the caller owns, or NULL. */
cl_program tr_program_cache_load(const tr_device *device, const char *source);

void tr_program_cache_save(const tr_device *device, const char *source, cl_program program);

#endif
