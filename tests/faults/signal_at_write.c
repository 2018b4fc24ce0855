/* Preloaded into a command, so that a test stops it at a chosen point of its work. It raises
 * the signal TICKRANK_SIGNAL just before SQLite's write number TICKRANK_SIGNAL_AT_WRITE, from 1. */
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset)
{
    static atomic_long writes;
    if (++writes == number_in("TICKRANK_SIGNAL_AT_WRITE"))
        kill(getpid(), (int)number_in("TICKRANK_SIGNAL"));
    return syscall(SYS_pwrite64, file, bytes, count, offset);
}
