#include "feeds/journal/journal.h"

#include "engine/base/memory.h"
#include "feeds/journal/folder.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static int compare_files(const void *a, const void *b)
{
    uint64_t left = ((const tr_segment_file *)a)->first_step;
    uint64_t right = ((const tr_segment_file *)b)->first_step;
    return (left > right) - (left < right);
}

static bool list_files(tr_journal *journal, tr_error *err)
{
    for (const struct dirent *entry; (entry = readdir(journal->folder));) {
        tr_segment_file file = {.first_step = strtoull(entry->d_name, NULL, 10)};
        if (strcmp(entry->d_name, tr_segment_name_of(&file).text) != 0) continue;
        if (!TR_GROW(journal->files, journal->file_capacity, journal->file_count + 1, err))
            return false;
        journal->files[journal->file_count++] = file;
    }
    if (journal->file_count)
        qsort(journal->files, journal->file_count, sizeof *journal->files, compare_files);
    return true;
}

/* Gives up the files from this one on: newest first, so that a kill leaves no hole. */
static bool remove_from(tr_journal *journal, size_t index, tr_error *err)
{
    while (journal->file_count > index)
        if (!tr_journal_remove(journal, journal->file_count - 1, err)) return false;
    return true;
}

/* A last file with no head was being made when the process died. */
static bool read_head(tr_journal *journal, size_t index, tr_error *err)
{
    tr_segment_file *file = &journal->files[index];
    tr_segment segment = {0};
    bool ok = tr_journal_load(journal, file, TR_MAX_HEAD_BYTES, &segment, err);
    bool is_unsynced = file->first_step >= journal->synced_steps;
    if (ok && segment.has_head) {
        file->latest_before_ns = segment.head.latest_ns;
        if (index == 0) journal->oldest = segment.head;
        journal->has_oldest = true;
    } else if (ok && index + 1 == journal->file_count) {
        ok = tr_journal_remove(journal, index, err);
    } else if (is_unsynced && (ok || segment.is_torn)) {
        ok = tr_journal_hide_from(journal, index, err);
    } else if (ok) {
        ok =
            tr_journal_fail(journal, file, err,
                            "the file is cut short; restore it, or delete it to give up its ticks");
    }
    tr_segment_close(&segment);
    return ok;
}

static bool lock_folder(tr_journal *journal, tr_error *err)
{
    if (mkdir(journal->path, 0777) != 0 && errno != EEXIST)
        return tr_fail_file(err, journal->path, strerror(errno));
    journal->folder = opendir(journal->path);
    if (journal->folder && flock(dirfd(journal->folder), LOCK_EX | LOCK_NB) == 0) return true;
    return tr_fail_file(err, journal->path,
                        errno == EWOULDBLOCK ? "another process is writing this journal"
                                             : strerror(errno));
}

bool tr_journal_open(tr_journal *journal, bool discard, tr_error *err)
{
    journal->output = -1;
    journal->latest_ns = INT64_MIN;
    bool ok = lock_folder(journal, err) && list_files(journal, err) &&
              (!discard || remove_from(journal, 0, err));
    for (size_t i = 0; ok && i < journal->file_count; i++)
        ok = read_head(journal, i, err);
    return ok;
}

void tr_journal_close(tr_journal *journal)
{
    if (!journal->folder) return;
    if (journal->output >= 0) close(journal->output);
    if (journal->closer) tr_queue_wait(journal->closer, &(tr_error){0});
    tr_queue_free(journal->closer);
    if (!journal->is_view) closedir(journal->folder);
    tr_bytes_free(&journal->record);
    free(journal->files);
}

bool tr_journal_share(tr_journal *journal, tr_journal *view, tr_error *err)
{
    if (journal->output >= 0) close(journal->output);
    journal->output = -1;
    if (!view->is_view)
        *view = (tr_journal){journal->path,
                             journal->symbols,
                             .synced_steps = UINT64_MAX,
                             .latest_ns = INT64_MIN,
                             .is_view = true,
                             .folder = journal->folder,
                             .output = -1};
    if (!journal->file_count) return true;
    if (!TR_GROW(view->files, view->file_capacity, journal->file_count, err)) return false;
    view->file_count = journal->file_count;
    memcpy(view->files, journal->files, view->file_count * sizeof *view->files);
    return view->has_oldest || read_head(view, 0, err);
}

uint64_t tr_journal_bytes(const tr_journal *journal)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < journal->file_count; i++)
        bytes += journal->files[i].bytes;
    return bytes;
}

static bool segment_is_full(const tr_journal *journal)
{
    uint64_t span_ns = (uint64_t)journal->latest_ns - (uint64_t)journal->output_start_ns;
    return journal->files[journal->file_count - 1].bytes >= journal->segment_bytes ||
           (journal->segment_ns && span_ns >= (uint64_t)journal->segment_ns);
}

/* Each process starts its own, since it numbers the symbols in its own way. */
static bool start_segment(tr_journal *journal, const tr_layout *layout, tr_error *err)
{
    if (journal->file_count && journal->files[journal->file_count - 1].first_step == journal->steps)
        journal->file_count--; /* it has no step, and this one takes its name */
    if (!TR_GROW(journal->files, journal->file_capacity, journal->file_count + 1, err))
        return false;
    tr_segment_file *file = &journal->files[journal->file_count++];
    *file = (tr_segment_file){.first_step = journal->steps, .latest_before_ns = journal->latest_ns};

    if (journal->output >= 0) close(journal->output);
    journal->output = openat(dirfd(journal->folder), tr_segment_name_of(file).text,
                             O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (journal->output < 0) return tr_journal_fail_errno(journal, file, err);
    journal->output_start_ns = INT64_MIN;
    journal->named_symbols = 0;
    tr_segment_head head = {journal->steps, journal->latest_ns, *layout};
    tr_segment_add_head(&journal->record, &head);
    return true;
}

bool tr_disk_write_all(const tr_disk *disk, int file, const tr_bytes *bytes)
{
    for (size_t written = 0; written < bytes->length;) {
        ssize_t count = disk->write(file, bytes->data + written, bytes->length - written);
        if (count < 0 && errno != EINTR) return false;
        if (count > 0) written += (size_t)count;
    }
    return true;
}

bool tr_journal_append(tr_journal *journal, const tr_layout *layout, const tr_live_step *step,
                       tr_error *err)
{
    tr_bytes *record = &journal->record;
    tr_bytes_clear(record);
    if ((journal->output < 0 || segment_is_full(journal)) && !start_segment(journal, layout, err))
        return false;
    tr_segment_add_step(record, step, journal->symbols, &journal->named_symbols);
    if (!tr_bytes_ok(record, err)) return false;

    tr_segment_file *file = &journal->files[journal->file_count - 1];
    if (!tr_disk_write_all(&journal->disk, journal->output, record))
        return tr_journal_fail_errno(journal, file, err);
    file->bytes += record->length;
    tr_journal_count(journal, step);
    if (journal->output_start_ns == INT64_MIN) journal->output_start_ns = journal->latest_ns;
    return true;
}

/* The list is whether a file is new, and then the files' first steps. */
void tr_journal_list_unsynced(tr_journal *journal, tr_bytes *list)
{
    if (journal->file_count && journal->synced_steps < journal->steps) {
        size_t index = tr_journal_find(journal, journal->synced_steps);
        tr_bytes_add_u64(list, journal->files[journal->file_count - 1].first_step >=
                                   journal->synced_steps);
        for (; index < journal->file_count; index++)
            tr_bytes_add_u64(list, journal->files[index].first_step);
    }
    journal->synced_steps = journal->steps;
}

/* A file may have been pruned meanwhile, and some file systems cannot sync a folder. */
static bool sync_file(const tr_journal *journal, const char *name, tr_error *err)
{
    int file = openat(dirfd(journal->folder), name, O_RDONLY | O_CLOEXEC);
    bool ok = (file >= 0 ? journal->disk.sync(file) == 0 || errno == EINVAL
                         : errno == ENOENT || errno == EACCES) ||
              tr_fail(err, "%s/%s: %s", tr_show_text(journal->path).text, name, strerror(errno));
    if (file >= 0) close(file);
    return ok;
}

bool tr_journal_sync(const tr_journal *journal, tr_cursor list, tr_error *err)
{
    bool has_new_file = tr_cursor_u64(&list);
    while (list.left) {
        tr_segment_file file = {.first_step = tr_cursor_u64(&list)};
        if (!sync_file(journal, tr_segment_name_of(&file).text, err)) return false;
    }
    return !has_new_file || (sync_file(journal, ".", err) && sync_file(journal, "..", err));
}

static bool close_file(void *context, tr_cursor *payload, tr_error *err)
{
    (void)context, (void)err;
    close((int)tr_cursor_u64(payload));
    return true;
}

/* Freeing a file's space takes many milliseconds. It happens at the last close, on a thread. */
static bool remove_oldest(tr_journal *journal, tr_error *err)
{
    if (!journal->closer && !(journal->closer = tr_queue_new((tr_queue_handler){0}, err)))
        return false;
    int file = openat(dirfd(journal->folder), tr_segment_name_of(journal->files).text,
                      O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool ok = tr_journal_remove(journal, 0, err);
    if (file >= 0 && !tr_queue_send(journal->closer, close_file, &(uint64_t){(uint64_t)file},
                                    sizeof(uint64_t), &(tr_error){0}))
        close(file);
    return ok;
}

/* The last file that may stay decides, since a rebuild can take back a time that was accepted. */
bool tr_journal_prune(tr_journal *journal, uint64_t step, int64_t time_ns, tr_error *err)
{
    size_t count = tr_journal_find(journal, step);
    while (count && journal->files[count].latest_before_ns >= time_ns)
        count--;
    for (; count; count--)
        if (!remove_oldest(journal, err)) return false;
    return true;
}
