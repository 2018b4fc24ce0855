#include "engine/base/embedded.h"

#include <string.h>

const char *tr_embedded(const char *path)
{
    for (const tr_embedded_file *file = tr_embedded_files; file->path; file++)
        if (strcmp(file->path, path) == 0) return file->text;
    return NULL;
}
