/* A full terminal screen, drawn a line at a time. Others' text is escaped and cut to fit. */
#ifndef CLI_SCREEN_H
#define CLI_SCREEN_H

#include "engine/base/bytes.h"

#include <termios.h>

#define CLI_PLAIN ""
#define CLI_BOLD "1"
#define CLI_DIM "2"
#define CLI_RED "31"
#define CLI_GREEN "32"
#define CLI_YELLOW "33"

typedef struct {
    int columns;
    int lines;
    int column; /* where the next text goes, from 0 */
    int line;
    bool utf8;
    bool colours;
    bool reads_keys;
    struct termios before;
    tr_bytes frame;
} cli_screen;

/* Takes over standard output, and standard input if that is a terminal too. */
void cli_screen_enter(cli_screen *screen);
void cli_screen_leave(cli_screen *screen);

void cli_screen_begin(cli_screen *screen);
/* Pads or cuts to `width` columns, as printf's sign would align it; 0 takes what it needs. */
void cli_screen_put(cli_screen *screen, const char *style, int width, const char *text);
void cli_screen_printf(cli_screen *screen, const char *style, int width, const char *format, ...)
    TR_PRINTF(4);
void cli_screen_end_line(cli_screen *screen);
bool cli_screen_show(cli_screen *screen, tr_error *err);

/* The columns that a text would take. */
int cli_screen_width(const char *text);

#endif
