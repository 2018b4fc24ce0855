/* The start of a file, and what it shows of the file's packing and encoding. */
#ifndef TR_HEAD_H
#define TR_HEAD_H

#include "feeds/file/io/text.h"

/* Start zeroed, and free `text`. */
typedef struct {
    tr_bytes text; /* UTF-8, padded */
    bool whole;    /* the file ends here */
    tr_coding coding;
    uint64_t estimated_bytes; /* of the whole text */
    const char *foreign;      /* why it cannot be read, or NULL */
} tr_head;

/* Reads enough for a sample. `encoding` is the user's choice, or NULL. */
bool tr_head_read(tr_head *head, const tr_file *file, const char *encoding, tr_error *err);

#endif
