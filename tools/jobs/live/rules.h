/* The options about time on a live feed. */
#ifndef TR_RULES_H
#define TR_RULES_H

#include "engine/base/settings.h"

typedef enum { TR_CLOCK_AUTO, TR_CLOCK_ON, TR_CLOCK_OFF } tr_clock_use;

typedef struct {
    int64_t late_ns;     /* how long past its end a bar stays open */
    int64_t max_jump_ns; /* a tick further ahead is doubted; 0 chooses by the feed */
    tr_clock_use clock;  /* whether a quiet feed's bars close by the clock */
} tr_gate_rules;

/* Reads the settings late, max-jump and clock. */
bool tr_gate_read_rules(const tr_settings *settings, tr_gate_rules *rules, tr_error *err);

/* A duration or "0". Leaves *duration_ns as it is when the setting is not there. */
bool tr_read_duration(const tr_settings *settings, const char *name, int64_t *duration_ns,
                      tr_error *err);

#endif
