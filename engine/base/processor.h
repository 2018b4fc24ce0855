#ifndef TR_PROCESSOR_H
#define TR_PROCESSOR_H

#include <stdint.h> /* says which C library this is */

/* Builds a function for the widest vectors that the processor turns out to have. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_THREAD__)
#define TR_FOR_EACH_PROCESSOR \
    __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define TR_FOR_EACH_PROCESSOR
#endif

#endif
