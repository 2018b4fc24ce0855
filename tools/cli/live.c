#include "tools/jobs/live/live.h"
#include "engine/base/clock.h"
#include "tools/cli/command.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A signal that comes sooner after the first is its echo, as `timeout` and shells send them. */
#define IMPATIENCE_NS (2 * TR_SECOND_NS)

static sigset_t stop_signals;
static int stop_descriptor;

static void *wait_for_signals(void *unused)
{
    int number;
    sigwait(&stop_signals, &number);
    int64_t first_ns = tr_steady_ns();
    eventfd_write(stop_descriptor, 1);
    do
        sigwait(&stop_signals, &number);
    while (tr_steady_ns() - first_ns < IMPATIENCE_NS);
    _exit(1);
    return unused;
}

/* OpenCL drivers replace signal handlers, so the signals are blocked before any thread starts. */
static bool catch_signals(tr_error *err)
{
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
    stop_descriptor = eventfd(0, EFD_CLOEXEC);
    if (stop_descriptor < 0) return tr_fail(err, "cannot wait for signals: %s", strerror(errno));
    pthread_t thread;
    int cause = pthread_create(&thread, NULL, wait_for_signals, NULL);
    if (cause) return tr_fail(err, "cannot wait for signals: %s", strerror(cause));
    pthread_detach(thread);
    return true;
}

static void print_message(void *context, bool warning, const char *text)
{
    (void)context;
    fprintf(stderr, "%s%s\n", warning ? "warning: " : "", text);
}

static bool run_live(tr_settings *settings, tr_error *err)
{
    if (!catch_signals(err)) return false;
    tr_live_options options = {
        .settings = settings, .stop = stop_descriptor, .csv = stdout, .on_message = print_message};
    return tr_live_run(&options, err);
}

static const cli_option_group time_options = {
    "Time",
    (const cli_option[]){
        {"late", "LENGTH", "how long a bar waits for late ticks (250ms)", 0, false},
        {"clock", "auto|on|off",
         "close a quiet feed's bars by the clock (auto: if its ticks are current)", 0, false},
        {"max-jump", "LENGTH", "doubt a tick dated this far ahead of the others", 0, false},
        {"until-end", NULL, "exit when a replay has ended its stream", 0, false},
        {0},
    },
};

static const cli_option_group warm_options = {
    "History",
    (const cli_option[]){
        {"warm", "INPUT", "start a new run from these ticks or bars", 0, true},
        {"warm-columns", "ROLE=COLUMN,...", "--columns for the warm-up input", 0, false},
        {"warm-format", "NAME", "--format for the warm-up input", 0, false},
        {"date-order", "dmy|mdy", "whether its day or its month comes first", 0, false},
        {"skip-bad", NULL, "count and record its malformed rows instead of stopping", 0, false},
        {0},
    },
};

static const cli_option_group store_options = {
    "Storing",
    (const cli_option[]){
        {"db", "FILE", "the SQLite file; without it, CSV goes to standard output", 0, false},
        {"name", "NAME", "the run's view (results)", 0, false},
        {"keep", "EXPR", "store only the rows where this holds", 0, false},
        {"append", NULL, "resume the run of that name, which is the default", 0, false},
        {"rebuild", NULL, "compute the run again from its warm-up input and journal", 0, false},
        {"replace", NULL, "delete the run and its journal, and start again", 0, false},
        {"retain", "LENGTH", "delete results and ticks older than this, such as 7d", 0, false},
        {"journal", "FOLDER", "where ticks are kept (FILE.journal)", 0, false},
        {"checkpoint", "LENGTH", "how often the state is saved (10s)", 0, false},
        {0},
    },
};

const cli_command cli_live_command = {
    .name = "live",
    .summary = "Compute formulas on a ZeroMQ feed, and publish and store the results.",
    .example = "tickrank live --from tcp://127.0.0.1:5555 --publish tcp://127.0.0.1:5556 \\\n"
               "      --bar 1m -i 'r=rank(-ret(close,5))' --db live.db",
    .groups = {&cli_feed_options, &cli_formula_options, &cli_bar_options, &time_options,
               &warm_options, &cli_publish_options, &store_options, &cli_key_options,
               &cli_device_options},
    .run = run_live,
};
