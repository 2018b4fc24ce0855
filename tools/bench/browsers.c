#include "tools/bench/browsers.h"

#include "engine/base/bytes.h"
#include "engine/base/memory.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { POLL_US = 200000, BLOCK_SEQ_AT = 8 };

typedef struct {
    FILE *connection;
    tr_bytes body;
    size_t number;
    unsigned long long serial, block_seq;
    bool has_preview;
} browser;

static FILE *connect_to(int port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int own = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (own < 0) return NULL;
    if (connect(own, (struct sockaddr *)&address, sizeof address) == 0) return fdopen(own, "r");
    close(own);
    return NULL;
}

static bool get(browser *self, const char *path)
{
    static const char length_header[] = "Content-Length:";
    char line[256];
    dprintf(fileno(self->connection), "GET /%s HTTP/1.1\r\nHost: localhost\r\n\r\n", path);
    if (!fgets(line, sizeof line, self->connection) || !strstr(line, " 20")) return false;
    size_t length = 0;
    while (fgets(line, sizeof line, self->connection) && *line != '\r')
        if (!strncmp(line, length_header, strlen(length_header)))
            length = strtoull(line + strlen(length_header), NULL, 10);
    tr_bytes_clear(&self->body);
    char *body = tr_bytes_extend(&self->body, length);
    return body && fread(body, 1, length, self->connection) == length;
}

static bool shows_all(const browser *self)
{
    return self->number % 2;
}

static bool poll_board(browser *self)
{
    char path[128];
    snprintf(path, sizeof path, "page/news?after=%llu&symbol=S%zu", self->serial, self->number);
    const char *serial = get(self, path) ? strstr(self->body.data, "\"serial\":") : NULL;
    if (!serial) return false;
    self->serial = strtoull(strchr(serial, ':') + 1, NULL, 10);
    self->has_preview |= strstr(serial, "preview|row|") != NULL;
    if (!shows_all(self)) return true;
    snprintf(path, sizeof path, "page/block?after=%llu", self->block_seq);
    if (!get(self, path)) return false;
    if (self->body.length)
        memcpy(&self->block_seq, self->body.data + BLOCK_SEQ_AT, sizeof self->block_seq);
    return true;
}

static void *browse(void *context)
{
    static const char *const files[] = {"",          "board.css",  "board.js", "chart.js",
                                        "panels.js", "scanner.js", "table.js", "format.js"};
    browsers *all = context;
    browser self = {connect_to(all->port), .number = all->numbered++};
    bool ok = self.connection;
    for (size_t i = 0; ok && i < TR_COUNT(files); i++)
        ok = get(&self, files[i]);
    usleep(self.number * POLL_US / BROWSERS);
    while (ok && !all->stopping && (ok = poll_board(&self)))
        usleep(POLL_US);
    all->served += ok && self.has_preview && (self.block_seq || !shows_all(&self));
    if (self.connection) fclose(self.connection);
    tr_bytes_free(&self.body);
    return NULL;
}

void browsers_open(browsers *all)
{
    while (all->started < BROWSERS &&
           pthread_create(&all->threads[all->started], NULL, browse, all) == 0)
        all->started++;
}

bool browsers_close(browsers *all)
{
    all->stopping = true;
    for (size_t i = 0; i < all->started; i++)
        pthread_join(all->threads[i], NULL);
    return all->served == BROWSERS;
}
