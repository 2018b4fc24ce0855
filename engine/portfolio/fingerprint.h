#ifndef TR_FINGERPRINT_H
#define TR_FINGERPRINT_H

#include "engine/portfolio/market.h"

/* A hash of the bars and of every setting that decides a sweep's results, but not of its shard, its
 * device or the names of its files. Parts of a sweep fit together when theirs are equal. */
bool tr_fingerprint(const tr_market *market, const tr_settings *settings, tr_excerpt *out,
                    tr_error *err);

#endif
