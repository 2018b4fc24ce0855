/* The files behind the inputs: folders are walked, and each member of a zip archive is a file. */
#ifndef TR_FILES_H
#define TR_FILES_H

#include "feeds/file/io/spool.h"

#define TR_MAX_FOLDER_DEPTH 32

typedef struct {
    char *name;      /* for messages: the path, then any member's name after a slash */
    char *archive;   /* the path of the zip archive that holds it, or NULL */
    tr_spool *spool; /* set for a pipe */
    bool is_stdin;
    bool is_sqlite;
    bool in_folder;         /* or archive: it may be unrelated to markets */
    const char *unrelated;  /* why its name or type rules it out, or NULL */
    uint64_t bytes;         /* unknown for a pipe */
    uint64_t member_offset; /* of its header in the archive */
} tr_file;

/* Start zeroed. */
typedef struct {
    tr_file *items;
    size_t count;
    size_t capacity;
    bool has_folder;
} tr_files;

/* Adds what `path` holds, in the order of the names' bytes. "-" is standard input. */
bool tr_files_add(tr_files *files, const char *path, tr_error *err);
/* Adds just this one, with copies of its name and archive. */
bool tr_files_append(tr_files *files, tr_file file, tr_error *err);
void tr_files_free(tr_files *files);

/* Reads the bytes as stored, a member's being those of its archive. Fills `out` unless they end. */
bool tr_file_read(const tr_file *file, uint64_t offset, char *out, size_t length, size_t *got,
                  tr_error *err);

#endif
