/* Reads ticks as `tickrank generate --epoch` prints them, and prints each minute's leaders. */
#include <inttypes.h>
#include <stdio.h>
#include <tickrank.h>

static bool print_rows(void *context, size_t count, const int64_t *time_ns, const uint32_t *symbols,
                       const double *const *columns)
{
    const tr_engine *engine = *(tr_engine **)context;
    for (size_t row = 0; row < count; row++) {
        printf("%" PRId64 ",%s", time_ns[row], tr_engine_symbol_name(engine, symbols[row]));
        for (size_t column = 0; column < tr_engine_column_count(engine); column++)
            printf(",%.17g", columns[column][row]);
        putchar('\n');
    }
    return true;
}

int main(void)
{
    const char *formulas = "fast = sma(close, 13)\nslow = sma(close, 50)\nr = rank(-(fast/slow-1))";
    const char *settings[] = {"formula-text", formulas, "bar", "1m", "keep", "r <= 3", NULL};
    const char *fields[] = {"price", "size", NULL};
    tr_error *err = tr_error_new();
    if (!err) return 1;
    tr_engine *engine = tr_engine_new(settings, TR_TICKS, fields, print_rows, &engine, err);

    bool ok = engine && scanf("%*s") != EOF; /* the header */
    int64_t time_ns;
    uint32_t symbol;
    char name[32];
    double price, size;
    const double *columns[] = {&price, &size};
    while (ok && scanf("%" SCNd64 ",%31[^,],%lf,%lf", &time_ns, name, &price, &size) == 4)
        ok = tr_engine_symbol(engine, name, &symbol, err) &&
             tr_engine_push(engine, 1, &time_ns, &symbol, columns, err);
    ok = ok && tr_engine_flush(engine, INT64_MAX, err);

    if (!ok) fprintf(stderr, "leaders: %s\n", tr_error_message(err));
    tr_engine_free(engine);
    tr_error_free(err);
    return !ok;
}
