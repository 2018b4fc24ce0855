/* The parameter sets that the `param` settings span. Sets are numbered from 0, with the last
 * parameter changing fastest. With no parameter there is one set. */
#ifndef TR_GRID_H
#define TR_GRID_H

#include "engine/base/batch.h"
#include "engine/options/settings.h"

#define TR_GRID_MAX_PARAMETERS 16

typedef struct {
    char name[TR_MAX_NAME_BYTES + 1];
    double *values;
    size_t count;
    size_t capacity;
} tr_parameter;

/* Start zeroed. */
typedef struct {
    tr_parameter parameters[TR_GRID_MAX_PARAMETERS];
    size_t parameter_count;
    size_t set_count;
} tr_parameter_grid;

/* Each setting is NAME= and a list of numbers and ranges FIRST:LAST[:STEP]. Ranges are stepped in
 * decimals, so 0.1:0.3:0.1 ends at 0.3. Free the grid after a failure too. */
bool tr_grid_parse(tr_parameter_grid *grid, const tr_texts *parameters, tr_error *err);
void tr_grid_free(tr_parameter_grid *grid);

/* The sets [begin, end) of a shard. With no count of shards, all the sets. */
typedef struct {
    size_t begin, end;
} tr_set_range;
tr_set_range tr_grid_shard(const tr_parameter_grid *grid, tr_shard shard);

/* A set's index along each parameter, and back. */
void tr_grid_indices(const tr_parameter_grid *grid, size_t set, size_t *indices);
size_t tr_grid_set(const tr_parameter_grid *grid, const size_t *indices);

void tr_grid_values(const tr_parameter_grid *grid, size_t set, double *values);

/* Such as "fast=10, slow=50". */
tr_excerpt tr_grid_describe(const tr_parameter_grid *grid, size_t set);

#endif
