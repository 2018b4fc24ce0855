#include "engine/base/clock.h"
#include "engine/device/device.h"
#include "feeds/input/input.h"
#include "feeds/wire/sender.h"
#include "tools/cli/command.h"

#include <inttypes.h>
#include <stdio.h>

static void say_waiting(void *settings)
{
    const char *endpoint = ((const tr_settings *)settings)->sending.endpoint;
    fprintf(stderr, "waiting for a receiver at %s\n", tr_show(endpoint, strlen(endpoint)).text);
}

static bool send_rows(void *sender, const tr_batch *rows, tr_error *err)
{
    return tr_sender_send(sender, rows, err);
}

static void summarise(const tr_sender *sender, const tr_layout *layout)
{
    tr_sender_counts counts = tr_sender_count(sender);
    fprintf(stderr, "sent %" PRIu64 " %s in %.2f s, %s", counts.ticks,
            layout->ticks ? "ticks" : "bars",
            (double)(tr_steady_ns() - counts.started_ns) / TR_SECOND_NS,
            counts.acknowledged ? "all acknowledged" : "to a receiver that does not acknowledge");
    if (counts.resent) fprintf(stderr, "; %" PRIu64 " were sent again", counts.resent);
    fputc('\n', stderr);
}

static bool send_input(tr_settings *settings, tr_input *input, const tr_symbols *symbols,
                       tr_error *err)
{
    tr_notes notes = {0};
    const tr_layout *layout = tr_input_layout(input);
    tr_sender_options options = {settings, layout, symbols, say_waiting, settings};
    tr_sender *sender = tr_sender_new(&options, &notes, err);
    cli_print_notes(&notes);
    tr_notes_free(&notes);
    tr_device *device = sender ? tr_device_open("scalar", err) : NULL;
    tr_input_reader reader = {
        .layout = layout, .device = device, .on_rows = send_rows, .context = sender};
    bool ok = device && tr_input_read(input, &reader, err) && tr_sender_finish(sender, err) &&
              tr_input_report(input, &notes, err);
    cli_print_notes(&notes);
    if (ok) summarise(sender, layout);
    tr_notes_free(&notes);
    tr_device_close(device);
    tr_sender_free(sender);
    return ok;
}

static bool replay(tr_settings *settings, tr_error *err)
{
    tr_symbols *symbols = tr_symbols_new(err);
    tr_input *input = symbols ? tr_input_open(settings, symbols, err) : NULL;
    bool ok = input && send_input(settings, input, symbols, err);
    tr_input_close(input);
    tr_symbols_free(symbols);
    return ok;
}

const cli_command cli_replay_command = {
    .name = "replay",
    .options = TR_FOR_REPLAY,
    .operands = "INPUT...",
    .summary = "Send files to 'live' as a feed, losing nothing.",
    .example = "tickrank replay ticks.csv --to tcp://127.0.0.1:5555 --speed 60",
    .run = replay,
};
