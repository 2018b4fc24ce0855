/* What the bindings need of the public engine, beyond engine/tickrank.h. */
#ifndef TR_JOBS_ENGINE_H
#define TR_JOBS_ENGINE_H

#include "engine/pipeline/pipeline.h"

/* Borrowed. */
const tr_pipeline *tr_engine_pipeline(const tr_engine *engine);
const tr_symbols *tr_engine_symbols(const tr_engine *engine);

#endif
