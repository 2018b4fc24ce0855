#include "tools/cli/screen.h"

#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

void cli_screen_enter(cli_screen *screen)
{
    const char *no_colour = getenv("NO_COLOR");
    setlocale(LC_CTYPE, "");
    *screen = (cli_screen){.utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0,
                           .colours = !no_colour || !*no_colour};
    screen->reads_keys =
        tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &screen->before) == 0;
    if (screen->reads_keys) {
        struct termios quiet = screen->before;
        quiet.c_lflag &= ~(tcflag_t)(ECHO | ICANON);
        quiet.c_cc[VSUSP] = _POSIX_VDISABLE; /* a stopped job would leave the screen taken */
        tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
    }
    fputs("\033[?1049h\033[?25l\033[?7l", stdout); /* second screen, no cursor, no wrapping */
}

void cli_screen_leave(cli_screen *screen)
{
    fputs("\033[?7h\033[?25h\033[?1049l", stdout);
    fflush(stdout);
    if (screen->reads_keys) tcsetattr(STDIN_FILENO, TCSAFLUSH, &screen->before);
    tr_bytes_free(&screen->frame);
}

void cli_screen_begin(cli_screen *screen)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    screen->columns = size.ws_col ? size.ws_col : 80;
    screen->lines = size.ws_row ? size.ws_row : 24;
    screen->column = screen->line = 0;
    tr_bytes_clear(&screen->frame);
    tr_bytes_printf(&screen->frame, "\033[H");
}

/* Adds what fits `room` columns, if `out` is given, and returns the columns that this takes. A
 * character that the terminal should not be given becomes a question mark. */
static int add_fitting(tr_bytes *out, const char *text, int room)
{
    int used = 0;
    for (size_t left = strlen(text); left;) {
        size_t length = tr_printable_length(text, left);
        wchar_t letter = 0;
        bool known = length && mbrtowc(&letter, text, length, &(mbstate_t){0}) == length;
        int width = known ? wcwidth(letter) : 0;
        if (used + (width > 0 ? width : 1) > room) break;
        if (out) tr_bytes_add(out, width > 0 ? text : "?", width > 0 ? length : 1);
        used += width > 0 ? width : 1;
        text += length ? length : 1;
        left -= length ? length : 1;
    }
    return used;
}

int cli_screen_width(const char *text)
{
    return add_fitting(NULL, text, 10000);
}

void cli_screen_put(cli_screen *screen, const char *style, int width, const char *text)
{
    int room = screen->columns - 1 - screen->column;
    if (screen->line >= screen->lines || room <= 0) return;
    if (width && abs(width) < room) room = abs(width);
    int used = add_fitting(NULL, text, room);
    int padding = width ? room - used : 0;
    bool styled = *style && screen->colours;
    tr_bytes_printf(&screen->frame, "%*s", width > 0 ? padding : 0, "");
    if (styled) tr_bytes_printf(&screen->frame, "\033[%sm", style);
    add_fitting(&screen->frame, text, room);
    tr_bytes_printf(&screen->frame, "%s%*s", styled ? "\033[m" : "", width < 0 ? padding : 0, "");
    screen->column += used + padding;
}

void cli_screen_printf(cli_screen *screen, const char *style, int width, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    cli_screen_put(screen, style, width, text);
}

void cli_screen_end_line(cli_screen *screen)
{
    screen->column = 0;
    if (++screen->line < screen->lines) tr_bytes_printf(&screen->frame, "\033[K\r\n");
}

bool cli_screen_show(cli_screen *screen, tr_error *err)
{
    tr_bytes_printf(&screen->frame, "\033[J");
    if (!tr_bytes_ok(&screen->frame, err)) return false;
    fwrite(screen->frame.data, 1, screen->frame.length, stdout);
    return fflush(stdout) == 0 || tr_fail(err, "cannot write to the terminal: %s", strerror(errno));
}
