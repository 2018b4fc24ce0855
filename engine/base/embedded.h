/* Kernels, SQL and the prelude, built into the library by tools/embed.sh. */
#ifndef TR_EMBEDDED_H
#define TR_EMBEDDED_H

typedef struct {
    const char *path;
    const char *text;
} tr_embedded_file;

/* Ends with a NULL path. */
extern const tr_embedded_file tr_embedded_files[];

/* The text of a path such as "kernels/portable.h", or NULL. */
const char *tr_embedded(const char *path);

#endif
