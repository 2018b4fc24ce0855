/* The leaderboard of `watch`: what it remembers of the messages, and how it is drawn. */
#ifndef CLI_BOARD_H
#define CLI_BOARD_H

#include "engine/base/symbols.h"
#include "tools/cli/screen.h"

#include <yajl/yajl_tree.h>

#define CLI_TRAIL_LENGTH 32
#define CLI_SHOWN_ALERTS 3

typedef struct {
    int64_t time_ns;
    double price;
} cli_close;

/* A symbol's latest closes, oldest first, and its places on the board. */
typedef struct {
    cli_close closes[CLI_TRAIL_LENGTH + 1]; /* the last is room for a newcomer */
    size_t count;
    bool has_gap;   /* it was off the board, so its rows are to be fetched */
    uint64_t board; /* the last one that it was on */
    size_t place;
    size_t place_before; /* 0 if it was not on the board before */
} cli_trail;

/* Start zeroed. */
typedef struct {
    const char *endpoint;
    const char *trouble; /* why there is no connection, or NULL */
    yajl_val top;
    yajl_val status;
    int64_t status_ns;
    uint64_t board_count;
    char alerts[CLI_SHOWN_ALERTS][400]; /* the latest first */
    tr_symbols *symbols;
    cli_trail *trails;
    size_t trail_capacity;
} cli_board;

/* Takes ownership of the message. */
bool cli_board_take(cli_board *board, const char *topic, yajl_val message, tr_error *err);
void cli_board_free(cli_board *board);

/* The rows of the latest top|, and a row's trail or NULL. */
size_t cli_board_rows(const cli_board *board, yajl_val **rows);
cli_trail *cli_board_trail(const cli_board *board, yajl_val row);

void cli_board_draw(const cli_board *board, cli_screen *screen);

/* A member of an object, or else NULL, "" or NaN. */
yajl_val cli_member(yajl_val object, const char *key);
const char *cli_member_text(yajl_val object, const char *key);
double cli_member_number(yajl_val object, const char *key);

#endif
