/* How a sweep splits its formula between matrices and a kernel, and its grid into bundles.
 *
 * Without fusion, each set's positions are computed as a matrix. But sets often have parts in
 * common: sma(close, fast) is the same for every `slow`. Then those parts are the matrices, and the
 * operators above them are fused into the portfolio's kernel.
 *
 * That kernel runs a bundle of up to 16 neighbouring sets, so a value that it loads serves several
 * of them. They are the bundle's members. Each bit of a member's number is a step along one
 * parameter. */
#ifndef TR_FUSION_H
#define TR_FUSION_H

#include "engine/portfolio/market_engine.h"
#include "engine/portfolio/strategy.h"

#define TR_MAX_BUNDLE_BITS 4
#define TR_MAX_BUNDLE_SETS (1 << TR_MAX_BUNDLE_BITS)
#define TR_MAX_FUSED_NODES 48
#define TR_MAX_MATRIX_SPECS 9

typedef struct {
    const tr_strategy *strategy;
    size_t spec_count;
    tr_matrix_spec specs[TR_MAX_MATRIX_SPECS]; /* the shares, then the others */
    size_t constant_count;
    uint32_t constants[TR_MAX_FUSED_NODES]; /* those of the fused nodes that vary */
    size_t fused_count;
    uint32_t fused[TR_MAX_FUSED_NODES]; /* each after its inputs, with the root last */
    size_t bit_count;
    size_t bit_parameters[TR_MAX_BUNDLE_BITS];
} tr_fusion;

/* A bundle will need at most `matrix_limit` matrices, or 2 if that is more. */
tr_fusion tr_fusion_choose(const tr_strategy *strategy, const tr_market *market,
                           size_t matrix_limit);

static inline size_t tr_fusion_members(const tr_fusion *fusion)
{
    return (size_t)1 << fusion->bit_count;
}

/* The bits of a member's number that step along any of these parameters. */
size_t tr_fusion_mask(const tr_fusion *fusion, uint32_t parameters);

/* Which of its bundle's matrices a member has for a spec. */
size_t tr_fusion_matrix(const tr_fusion *fusion, size_t spec, size_t member);

/* How many matrices a bundle has, and the most that the whole grid can need. */
size_t tr_fusion_bundle_matrices(const tr_fusion *fusion);
size_t tr_fusion_grid_matrices(const tr_fusion *fusion);

size_t tr_fusion_bundle_count(const tr_fusion *fusion);

/* The set of each member. Members beyond an edge of the grid repeat the set at that edge. False for
 * a bundle that lies wholly beyond. Bundles with near numbers have matrices in common. */
bool tr_fusion_sets(const tr_fusion *fusion, size_t bundle, size_t *sets);

/* Adds the OpenCL text of the kernels in kernels/portfolio/bundle.cl. */
void tr_fusion_source(const tr_fusion *fusion, tr_bytes *out);

#endif
