/* What tickrank wrote itself, and may find damaged: state, archives and journals. */
#include "engine/pipeline/pipeline.h"
#include "engine/store/archive/block.h"
#include "feeds/journal/segment.h"
#include "tests/fuzz/fuzz.h"

enum { SAVED_TICKS = 11 };

static bool ignore_results(void *context, const tr_results *results, tr_error *err)
{
    (void)context, (void)results, (void)err;
    return true;
}

/* With no state, saves a seed. */
static void resume(const char *state, size_t length, tr_symbols *symbols)
{
    tr_error err;
    tr_settings settings = fuzz_settings(
        TR_FOR_RUN,
        (const char *[]){
            "bar", "1m", "fill", "previous", "stale", "2", "indicator",
            "a=sma(close,2)+median(vwap,2)+delay(close,2m)+ema(close,2)+ts_argmax(low,2)", NULL});
    tr_pipeline_options options = {&settings, &fuzz_layout, symbols, .on_results = ignore_results};
    tr_pipeline *pipeline = tr_pipeline_new(&options, &err);
    tr_device *device = tr_device_open("scalar", &err);
    FUZZ_REQUIRE(pipeline && device && tr_pipeline_start(pipeline, device, &err));
    if (!state || tr_pipeline_restore(pipeline, state, length, &err)) {
        tr_batch rows = fuzz_ticks(symbols, state ? SAVED_TICKS : 0, SAVED_TICKS);
        tr_bytes saved = {0};
        if (tr_pipeline_push(pipeline, &rows, &err) && tr_pipeline_save(pipeline, &saved, &err) &&
            !state)
            fuzz_add_seed(saved.data, saved.length);
        tr_bytes_free(&saved);
        tr_batch_free(&rows);
    }
    tr_pipeline_free(pipeline);
    tr_device_close(device);
    tr_settings_free(&settings);
}

static void seed_state(tr_symbols *symbols)
{
    resume(NULL, 0, symbols);
}

static void unpack(const char *data, size_t length, tr_symbols *symbols)
{
    tr_error err;
    tr_batch rows = {.field_count = fuzz_layout.field_count};
    if (tr_archive_unpack(data, length, &fuzz_layout, symbols, &rows, &err))
        fuzz_check_rows(&rows, symbols);
    tr_batch_free(&rows);
}

static void seed_archive(tr_symbols *symbols)
{
    tr_error err;
    tr_batch rows = fuzz_ticks(symbols, 0, 7);
    tr_bytes block = {0};
    FUZZ_REQUIRE(tr_archive_pack(&rows, &fuzz_layout, symbols, &block, &err));
    fuzz_add_seed(block.data, block.length);
    tr_bytes_free(&block);
    tr_batch_free(&rows);
}

static void read_segment(const char *data, size_t length, tr_symbols *symbols)
{
    tr_error err;
    tr_segment segment = {0};
    tr_live_step step;
    bool found = tr_segment_open(&segment, data, length, symbols, &err) && segment.has_head;
    while (found && tr_segment_next(&segment, &step, &found, &err))
        for (size_t verdict = 0; found && verdict < TR_VERDICTS; verdict++)
            fuzz_check_rows(&step.ticks[verdict], symbols);
    tr_segment_close(&segment);
}

static void seed_journal(tr_symbols *symbols)
{
    tr_batch rows = fuzz_ticks(symbols, 0, 3);
    tr_bytes file = {0};
    size_t named = 0;
    tr_segment_add_head(&file, &(tr_segment_head){0, INT64_MIN, fuzz_layout});
    for (int steps = 0; steps < 2; steps++)
        tr_segment_add_step(
            &file, &(tr_live_step){.ticks = {rows, rows}, .streams = "", .stream_bytes = 1},
            symbols, &named);
    fuzz_add_seed(file.data, file.length);
    tr_bytes_free(&file);
    tr_batch_free(&rows);
}

const fuzz_target fuzz_state = {"state", resume, seed_state};
const fuzz_target fuzz_archive = {"archive", unpack, seed_archive};
const fuzz_target fuzz_journal = {"journal", read_segment, seed_journal};
