/* The targets of one libFuzzer program, of which TICKRANK_FUZZ names one. */
#ifndef TR_FUZZ_H
#define TR_FUZZ_H

#include "engine/base/batch.h"
#include "engine/base/bytes.h"
#include "engine/base/memory.h"
#include "engine/base/symbols.h"
#include "engine/options/settings.h"

#include <stdlib.h>

typedef struct {
    const char *name;
    /* `symbols` is new for each input. */
    void (*run)(const char *data, size_t length, tr_symbols *symbols);
    void (*add_seeds)(tr_symbols *symbols);
} fuzz_target;

extern const fuzz_target fuzz_files, fuzz_decimals, fuzz_times, fuzz_formulas, fuzz_wire;
extern const fuzz_target fuzz_state, fuzz_archive, fuzz_journal;

#define FUZZ_REQUIRE(condition) ((condition) ? (void)0 : abort())

void fuzz_add_seed(const void *data, size_t length);
/* The list ends with NULL. */
void fuzz_add_texts(const char *const *texts);

/* From names and values in turn, ending with NULL. The caller frees them. */
tr_settings fuzz_settings(tr_command command, const char *const *pairs);

extern const tr_layout fuzz_layout;

/* Ticks of three symbols, 20 seconds apart from the first-th on. The caller frees them. */
tr_batch fuzz_ticks(tr_symbols *symbols, size_t first, size_t count);

/* Aborts unless the rows are ones that a pipeline may be given. */
void fuzz_check_rows(const tr_batch *rows, const tr_symbols *symbols);

#endif
