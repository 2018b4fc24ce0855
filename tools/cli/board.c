#include "tools/cli/board.h"

#include "engine/base/clock.h"
#include "engine/base/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TRAILS = 100000 };

yajl_val cli_member(yajl_val object, const char *key)
{
    return object ? yajl_tree_get(object, (const char *[]){key, NULL}, yajl_t_any) : NULL;
}

const char *cli_member_text(yajl_val object, const char *key)
{
    yajl_val member = cli_member(object, key);
    return YAJL_IS_STRING(member) ? member->u.string : "";
}

double cli_member_number(yajl_val object, const char *key)
{
    yajl_val member = cli_member(object, key);
    return YAJL_IS_NUMBER(member) ? member->u.number.d : NAN;
}

size_t cli_board_rows(const cli_board *board, yajl_val **rows)
{
    yajl_val list = cli_member(board->top, "rows");
    *rows = YAJL_IS_ARRAY(list) ? list->u.array.values : NULL;
    return *rows ? list->u.array.len : 0;
}

cli_trail *cli_board_trail(const cli_board *board, yajl_val row)
{
    const char *name = cli_member_text(row, "symbol");
    uint32_t symbol;
    bool known = board->symbols && tr_symbols_find(board->symbols, name, strlen(name), &symbol);
    return known ? &board->trails[symbol] : NULL;
}

static void extend_trail(cli_trail *trail, yajl_val timed, yajl_val row)
{
    cli_close close = {strtoll(cli_member_text(timed, "time_ns"), NULL, 10),
                       cli_member_number(row, "close")};
    cli_close *closes = trail->closes;
    size_t at = trail->count;
    while (at && closes[at - 1].time_ns > close.time_ns)
        at--;
    if (!isfinite(close.price) || (at && closes[at - 1].time_ns == close.time_ns)) return;
    memmove(closes + at + 1, closes + at, (trail->count++ - at) * sizeof close);
    closes[at] = close;
    if (trail->count > CLI_TRAIL_LENGTH) memmove(closes, closes + 1, --trail->count * sizeof close);
}

static void forget_trails(cli_board *board)
{
    tr_symbols_free(board->symbols);
    free(board->trails);
    board->symbols = NULL;
    board->trails = NULL;
    board->trail_capacity = 0;
}

static bool take_top(cli_board *board, yajl_val top, tr_error *err)
{
    double step = cli_member_number(top, "seq") - cli_member_number(board->top, "seq");
    yajl_tree_free(board->top);
    board->top = top;
    board->board_count++;
    /* A step back is another run. */
    if (step <= 0 || board->trail_capacity > MAX_TRAILS) forget_trails(board);
    if (!board->symbols && !(board->symbols = tr_symbols_new(err))) return false;
    yajl_val *rows;
    for (size_t i = 0, count = cli_board_rows(board, &rows); i < count; i++) {
        const char *name = cli_member_text(rows[i], "symbol");
        uint32_t symbol;
        if (!*name || strlen(name) > TR_MAX_SYMBOL_BYTES) continue;
        if (!TR_GROW(board->trails, board->trail_capacity, tr_symbols_count(board->symbols) + 1,
                     err) ||
            !tr_symbols_intern(board->symbols, name, strlen(name), &symbol, err))
            return false;
        cli_trail *trail = &board->trails[symbol];
        bool stayed = trail->board && trail->board + 1 == board->board_count;
        trail->has_gap |= !stayed || step != 1;
        trail->place_before = stayed ? trail->place : 0;
        trail->place = i + 1;
        trail->board = board->board_count;
        extend_trail(trail, top, rows[i]);
    }
    return true;
}

static void take_alert(cli_board *board, const char *name, yajl_val row)
{
    memmove(board->alerts + 1, board->alerts, sizeof board->alerts - sizeof *board->alerts);
    snprintf(board->alerts[0], sizeof *board->alerts, "%s  %.*s  %s at %.10g",
             cli_member_text(row, "time"), (int)strcspn(name, "|"), name,
             cli_member_text(row, "symbol"), cli_member_number(row, "close"));
}

bool cli_board_take(cli_board *board, const char *topic, yajl_val message, tr_error *err)
{
    if (strcmp(topic, "top|") == 0) return take_top(board, message, err);
    if (strcmp(topic, "status|") == 0) {
        yajl_tree_free(board->status);
        board->status = message;
        board->status_ns = tr_steady_ns();
        return true;
    }
    cli_trail *trail = cli_board_trail(board, message);
    if (strncmp(topic, "alert|", strlen("alert|")) == 0)
        take_alert(board, topic + strlen("alert|"), message);
    else if (trail)
        extend_trail(trail, message, message);
    yajl_tree_free(message);
    return true;
}

void cli_board_free(cli_board *board)
{
    yajl_tree_free(board->top);
    yajl_tree_free(board->status);
    forget_trails(board);
}
