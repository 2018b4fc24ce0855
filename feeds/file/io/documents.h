/* JSON objects that wrap a table, or spread over lines, turned into one record on each line. */
#ifndef TR_DOCUMENTS_H
#define TR_DOCUMENTS_H

#include "engine/base/bytes.h"
#include "feeds/file/io/filter.h"

/* They follow one another on new lines, or are the items of one array. */
typedef enum { TR_NO_DOCUMENTS, TR_DOCUMENT_LINES, TR_DOCUMENT_ARRAY } tr_documents;

/* Judges by the start of a text. `is_whole` says that no more text follows. Sets *fault if a
 * table there cannot be read. */
tr_documents tr_find_documents(const tr_bytes *head, bool is_whole, const char **fault);

bool tr_filter_push_documents(tr_filter **top, tr_documents form, tr_error *err);

#endif
