/* Scratch files, and pipes that can be read again because what came through them is kept. */
#ifndef TR_SPOOL_H
#define TR_SPOOL_H

#include "engine/base/error.h"

/* A file with no name, in TMPDIR, /var/tmp or /tmp. Start zeroed: the first addition makes it. */
typedef struct {
    bool is_open;
    int descriptor;
    uint64_t length;
} tr_scratch;

bool tr_scratch_add(tr_scratch *scratch, const void *data, size_t length, tr_error *err);
bool tr_scratch_read(const tr_scratch *scratch, uint64_t offset, void *out, size_t length,
                     tr_error *err);
void tr_scratch_close(tr_scratch *scratch);

/* Fills `out` unless the file ends first. */
bool tr_read_at(int descriptor, uint64_t offset, char *out, size_t length, size_t *got,
                tr_error *err);

typedef struct tr_spool tr_spool;

/* Owns the descriptor, also after a failure. */
tr_spool *tr_spool_new(int descriptor, tr_error *err);
void tr_spool_free(tr_spool *spool);

/* `offset` is at most what was read so far. A full disk fails only those reads that go back. */
bool tr_spool_read(tr_spool *spool, uint64_t offset, char *out, size_t length, size_t *got,
                   tr_error *err);

#endif
