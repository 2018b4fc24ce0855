#include "tools/cli/progress.h"

#include "engine/base/clock.h"

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { GRACE_SECONDS = 2, FIRST_DRAW_NS = 300000000, REDRAW_NS = 100000000 };

static atomic_int caught;

static void end_by_signal(int unused)
{
    (void)unused;
    signal(caught, SIG_DFL);
    raise(caught);
}

static void catch_signal(int number)
{
    if (atomic_exchange(&caught, number)) end_by_signal(0);
    alarm(GRACE_SECONDS);
}

/* A signal that is ignored, as in a shell's background job, stays so. */
static void handle(int number, void (*handler)(int))
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
        sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

cli_progress cli_progress_start(bool quiet)
{
    handle(SIGALRM, end_by_signal);
    handle(SIGINT, catch_signal);
    handle(SIGTERM, catch_signal);
    /* A limit on file size is then an error like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    int64_t now_ns = tr_steady_ns();
    return (cli_progress){.on_terminal = !quiet && isatty(STDERR_FILENO),
                          .start_ns = now_ns,
                          .next_ns = now_ns + FIRST_DRAW_NS};
}

bool cli_progress_update(cli_progress *progress, uint64_t rows, double done, tr_error *err)
{
    if (caught) return tr_fail(err, "interrupted");
    int64_t now_ns = progress->on_terminal ? tr_steady_ns() : 0;
    if (now_ns < progress->next_ns) return true;
    progress->next_ns = now_ns + REDRAW_NS;
    progress->shown = true;
    double seconds = (double)(now_ns - progress->start_ns) / TR_SECOND_NS;
    char share[48] = "";
    if (done > 0)
        snprintf(share, sizeof share, ", %.0f%%, %.0f s left", 100 * done,
                 seconds * (1 - done) / done);
    fprintf(stderr, "\r%s, %.1f M/s%s\033[K", cli_count(rows, "row").text,
            (double)rows / seconds / 1e6, share);
    return true;
}

void cli_progress_clear(cli_progress *progress)
{
    if (progress->shown) fputs("\r\033[K", stderr);
    progress->shown = false;
}

void cli_progress_end(cli_progress *progress)
{
    cli_progress_clear(progress);
    if (caught) end_by_signal(0);
}

tr_excerpt cli_count(uint64_t count, const char *noun)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    tr_excerpt out;
    size_t used = 0;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0) out.text[used++] = ',';
        out.text[used++] = digits[i];
    }
    snprintf(out.text + used, sizeof out.text - used, " %s%s", noun, count == 1 ? "" : "s");
    return out;
}
