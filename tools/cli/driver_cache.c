#include "tools/cli/command.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* Shortens `path`. */
static bool can_make_and_write(char *path)
{
    while (access(path, W_OK | X_OK) != 0) {
        if (errno != ENOENT) return false;
        char *slash = strrchr(path, '/');
        if (!slash || slash == path) return access(slash ? "/" : ".", W_OK) == 0;
        *slash = '\0';
    }
    return true;
}

/* The driver runs what it finds there, so the folder must be this user's alone. */
static void use_temporary(void)
{
    const char *root = variable("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/tickrank-kernels-%u", root ? root : "/tmp", geteuid());
    mkdir(path, 0700);
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
        !(status.st_mode & 077))
        setenv("POCL_CACHE_DIR", path, 1);
}

void cli_prepare_driver_cache(void)
{
    const char *cache = variable("XDG_CACHE_HOME");
    const char *root = cache ? cache : variable("HOME");
    if (!root || variable("POCL_CACHE_DIR")) return;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s/pocl/kcache", root, cache ? "" : "/.cache");
    if (!can_make_and_write(folder)) use_temporary();
}
