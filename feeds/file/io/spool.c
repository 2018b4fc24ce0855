#include "feeds/file/io/spool.h"

#include "engine/base/bytes.h"
#include "engine/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SPOOL_MEMORY_BYTES = 8 << 20, PIPE_BYTES = 1 << 20 };

struct tr_spool {
    int descriptor;
    bool ended;
    uint64_t length;
    tr_bytes start;
    tr_scratch rest;
    bool lost; /* keeping the rest failed */
    tr_error why_lost;
};

static bool open_scratch(tr_scratch *scratch, tr_error *err)
{
    const char *folder = getenv("TMPDIR");
    /* /tmp is often held in memory. */
    if (!folder || !*folder) folder = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/tickrank-XXXXXX", folder);
    scratch->descriptor = mkostemp(path, O_CLOEXEC);
    if (scratch->descriptor < 0)
        return tr_fail(err, "cannot make a scratch file in %s (TMPDIR sets the folder): %s",
                       tr_show_text(folder).text, strerror(errno));
    unlink(path);
    scratch->is_open = true;
    return true;
}

bool tr_scratch_add(tr_scratch *scratch, const void *data, size_t length, tr_error *err)
{
    if (!scratch->is_open && !open_scratch(scratch, err)) return false;
    for (size_t done = 0; done < length;) {
        ssize_t step = write(scratch->descriptor, (const char *)data + done, length - done);
        if (step < 0 && errno != EINTR)
            return tr_fail(err, "cannot write a scratch file (TMPDIR sets the folder): %s",
                           strerror(errno));
        if (step > 0) done += (size_t)step;
    }
    scratch->length += length;
    return true;
}

bool tr_scratch_read(const tr_scratch *scratch, uint64_t offset, void *out, size_t length,
                     tr_error *err)
{
    size_t got;
    if (!tr_read_at(scratch->descriptor, offset, out, length, &got, err))
        return tr_wrap(err, "cannot read a scratch file");
    return got == length || tr_fail(err, "a scratch file was cut short");
}

void tr_scratch_close(tr_scratch *scratch)
{
    if (scratch->is_open) close(scratch->descriptor);
    *scratch = (tr_scratch){0};
}

bool tr_read_at(int descriptor, uint64_t offset, char *out, size_t length, size_t *got,
                tr_error *err)
{
    for (*got = 0; *got < length;) {
        ssize_t step = pread(descriptor, out + *got, length - *got, (off_t)(offset + *got));
        if (step == 0) break;
        if (step < 0 && errno != EINTR) return tr_fail(err, "%s", strerror(errno));
        if (step > 0) *got += (size_t)step;
    }
    return true;
}

tr_spool *tr_spool_new(int descriptor, tr_error *err)
{
    tr_spool *spool = tr_allocate(sizeof *spool, err);
    if (!spool) {
        close(descriptor);
        return NULL;
    }
    spool->descriptor = descriptor;
    fcntl(descriptor, F_SETPIPE_SZ, PIPE_BYTES); /* fewer wake-ups, where it is allowed */
    return spool;
}

void tr_spool_free(tr_spool *spool)
{
    if (!spool) return;
    close(spool->descriptor);
    tr_bytes_free(&spool->start);
    tr_scratch_close(&spool->rest);
    free(spool);
}

static bool read_new(tr_spool *spool, char *out, size_t length, size_t *got, tr_error *err)
{
    ssize_t step = read(spool->descriptor, out, length);
    *got = step > 0 ? (size_t)step : 0;
    spool->ended = step == 0;
    if (step < 0 && errno == EAGAIN)
        poll(&(struct pollfd){.fd = spool->descriptor, .events = POLLIN}, 1, -1);
    else if (step < 0 && errno != EINTR)
        return tr_fail(err, "%s", strerror(errno));
    if (spool->length < SPOOL_MEMORY_BYTES)
        tr_bytes_add(&spool->start, out, *got);
    else if (!spool->lost)
        spool->lost = !tr_scratch_add(&spool->rest, out, *got, &spool->why_lost);
    spool->length += *got;
    return tr_bytes_ok(&spool->start, err);
}

static bool read_kept(tr_spool *spool, uint64_t offset, char *out, size_t length, size_t *got,
                      tr_error *err)
{
    if (offset < spool->start.length) {
        *got = tr_min_size(length, spool->start.length - offset);
        memcpy(out, spool->start.data + offset, *got);
        return true;
    }
    if (spool->lost) {
        *err = spool->why_lost;
        return false;
    }
    *got = tr_min_size(length, spool->length - offset);
    return tr_scratch_read(&spool->rest, offset - spool->start.length, out, *got, err);
}

bool tr_spool_read(tr_spool *spool, uint64_t offset, char *out, size_t length, size_t *got,
                   tr_error *err)
{
    for (*got = 0; *got < length;) {
        size_t step = 0;
        bool is_kept = offset + *got < spool->length;
        if (!is_kept && spool->ended) break;
        if (is_kept ? !read_kept(spool, offset + *got, out + *got, length - *got, &step, err)
                    : !read_new(spool, out + *got, length - *got, &step, err))
            return false;
        *got += step;
    }
    return true;
}
