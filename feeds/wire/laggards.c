#include "feeds/wire/laggards.h"

#include "engine/base/memory.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOCAL_BUFFER_BYTES = 100000 };

static uint64_t socket_inode(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

bool tr_laggards_watch(tr_laggards *laggards, int descriptor, tr_error *err)
{
    if (descriptor < 0) return true;
    if (!TR_GROW(laggards->readers, laggards->capacity, (size_t)descriptor + 1, err)) return false;
    struct tr_block_reader now = {.inode = socket_inode(descriptor)};
    if (laggards->readers[descriptor].inode != now.inode) laggards->readers[descriptor] = now;
    return true;
}

/* At most how many bytes the peer has taken since the last check. TCP counts them. A local socket
 * shows only how many wait in it, and a busy reader's may be as full each time. So its size
 * alternates, and the number then stays the same only if nothing is read. */
static size_t count_taken(struct tr_block_reader *reader, int socket, bool is_full, uint64_t check)
{
    uint64_t before = reader->mark;
    struct tcp_info tcp = {0};
    if (getsockopt(socket, IPPROTO_TCP, TCP_INFO, &tcp, &(socklen_t){sizeof tcp}) == 0) {
        reader->mark = tcp.tcpi_bytes_acked;
        return reader->mark ? reader->mark - before : SIZE_MAX;
    }
    int waiting;
    if (!is_full || ioctl(socket, SIOCOUTQ, &waiting) != 0) return SIZE_MAX;
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){LOCAL_BUFFER_BYTES << check % 2}, sizeof(int));
    reader->mark = (uint64_t)waiting;
    return reader->mark == before ? 0 : SIZE_MAX;
}

static bool is_far_behind(struct tr_block_reader *reader, int socket, uint64_t check,
                          size_t queued_bytes)
{
    bool is_full = poll(&(struct pollfd){.fd = socket, .events = POLLOUT}, 1, 0) == 0;
    size_t taken = tr_min_size(count_taken(reader, socket, is_full, check), reader->least_behind);
    reader->least_behind = tr_min_size(reader->least_behind - taken, queued_bytes);
    reader->most_behind = is_full ? tr_min_size(reader->most_behind, queued_bytes) : 0;
    return is_full && (reader->least_behind > TR_MAX_BEHIND_BYTES ||
                       reader->most_behind > TR_MAX_SUSPECTED_BYTES);
}

void tr_laggards_check(tr_laggards *laggards, size_t bytes, size_t queued_bytes)
{
    laggards->checks++;
    for (int descriptor = 0; descriptor < (int)laggards->capacity; descriptor++) {
        struct tr_block_reader *reader = &laggards->readers[descriptor];
        if (!reader->inode) continue;
        /* ZeroMQ cannot close a copy, and give its number to another socket meanwhile. */
        int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
        if (copy < 0) continue;
        if (socket_inode(copy) != reader->inode) {
            reader->inode = 0;
        } else if (is_far_behind(reader, copy, laggards->checks, queued_bytes)) {
            /* ZeroMQ sees the connection end, and frees what it had queued. */
            laggards->dropped += shutdown(copy, SHUT_RDWR) == 0;
            reader->inode = 0;
        }
        reader->least_behind += bytes;
        reader->most_behind += bytes;
        close(copy);
    }
}
