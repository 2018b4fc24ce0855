/* Formulas on a ZeroMQ feed: journalled, published and stored. docs/live.md describes it. */
#ifndef TR_LIVE_H
#define TR_LIVE_H

#include "engine/options/settings.h"

#include <stdio.h>

typedef struct {
    const tr_settings *settings; /* the options of `tickrank live` */
    int stop;                    /* a descriptor that turns readable to ask for a stop */
    FILE *csv;                   /* takes the results when there is no `db` */
    /* Takes progress, warnings and the summary: whole lines, fit for a terminal. */
    void (*on_message)(void *context, bool warning, const char *text);
    void *context;
} tr_live_options;

/* Returns true once it has been stopped, and all that it accepted is stored. After a failure, the
 * journal still holds all that it accepted. */
bool tr_live_run(const tr_live_options *options, tr_error *err);

#endif
