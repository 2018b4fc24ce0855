/* A made-up market as CSV. It uses only exact or correctly rounded arithmetic, so that a seed gives
 * the same bytes on every machine. */
#include "engine/bars/schedule.h"
#include "engine/base/memory.h"
#include "engine/base/random.h"
#include "engine/base/value.h"
#include "tools/cli/command.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUFFER_BYTES = 1 << 16, MAX_LINE_BYTES = 256, BUSY_EVERY = 100, MICROSECOND_NS = 1000 };

typedef struct {
    double cents;
    float volatility; /* of a step */
    float trend;      /* in volatilities a step; it wanders, so that leaders last a while */
    char name[8];
} stock;

typedef struct {
    tr_generate_settings asked;
    tr_schedule schedule;
    uint64_t random;
    stock *stocks;
    int name_length;
    int64_t text_second; /* the time that `time_text` shows */
    char time_text[TR_TIME_TEXT_BYTES];
    size_t time_length;
    char buffer[BUFFER_BYTES];
    char *at;
} market;

/* Mean 0 and deviation near 1: the sum of four uniform numbers, one time in 64 made larger. */
static inline double shock(market *m)
{
    uint64_t bits = tr_random(&m->random);
    uint64_t pairs = (bits & 0x3fff00003fff) + (bits >> 14 & 0x3fff00003fff);
    double sum = (double)((int64_t)(pairs & 0xffff) + (int64_t)(pairs >> 32) - 2 * 0x3fff);
    return sum * (bits >> 60 == 0 && (bits >> 28 & 3) == 0 ? 4e-4 : 0.95e-4);
}

static inline uint64_t random_below(market *m, uint64_t limit)
{
    return (tr_random(&m->random) >> 32) * limit >> 32;
}

/* AAA, AAB and so on, each moving by 1% to 3% a day. */
static void list_stocks(market *m, double step_ns)
{
    m->name_length = 3;
    for (uint64_t names = 26 * 26 * 26; names < m->asked.symbols; names *= 26)
        m->name_length++;
    double days = fmin(step_ns / (double)TR_DAY_NS, 20);
    for (uint64_t i = 0; i < m->asked.symbols; i++) {
        stock *s = &m->stocks[i];
        double size = tr_random_unit(&m->random);
        s->cents = 1000 + 49000 * size * size;
        s->volatility = (float)((0.01 + 0.02 * tr_random_unit(&m->random)) * sqrt(days));
        for (uint64_t letter = (uint64_t)m->name_length, rest = i; letter-- > 0; rest /= 26)
            s->name[letter] = (char)('A' + rest % 26);
    }
}

/* Prices stay between 1 and 100,000. */
static inline double moved(const stock *s, double shocks)
{
    double cents = s->cents * (1 + s->volatility * shocks);
    return cents < 100 ? 100 : cents > 1e7 ? 1e7 : cents;
}

static inline void advance(stock *s, double own, double common)
{
    s->cents = moved(s, own + common + s->trend);
    s->trend = (float)(0.98 * s->trend + 0.002 * own);
}

static inline void put_number(market *m, uint64_t number, int least_digits, char after)
{
    int digits = least_digits;
    while (digits < 19 && number >= (uint64_t)tr_integer_power_of_ten[digits])
        digits++;
    char *text = m->at;
    for (int i = digits; i-- > 0; number /= 10)
        text[i] = (char)('0' + number % 10);
    text[digits] = after;
    m->at = text + digits + 1;
}

static inline void put_price(market *m, double cents)
{
    put_number(m, (uint64_t)(int64_t)cents / 100, 1, '.');
    put_number(m, (uint64_t)(int64_t)cents % 100, 2, ',');
}

static void put_time(market *m, int64_t time_ns)
{
    tr_bar_unit unit = m->schedule.unit;
    if (m->asked.epoch) {
        if (time_ns < 0) *m->at++ = '-';
        put_number(m, (uint64_t)llabs(time_ns), 1, ',');
        return;
    }
    bool dates = unit != TR_BAR_NONE && unit != TR_BAR_NS;
    int64_t second = tr_floor_divide(time_ns, TR_SECOND_NS);
    if (second != m->text_second) {
        m->text_second = second;
        m->time_length =
            tr_time_text(m->schedule.calendar, dates, second * TR_SECOND_NS, m->time_text);
        m->time_text[strlen("YYYY-MM-DD")] = 'T';
    }
    memcpy(m->at, m->time_text, sizeof m->time_text);
    m->at += m->time_length;
    if (unit == TR_BAR_NONE || (!dates && m->schedule.length % TR_SECOND_NS)) {
        *m->at++ = '.';
        put_number(m, (uint64_t)(time_ns - second * TR_SECOND_NS) / MICROSECOND_NS, 6, 'Z');
    } else if (!dates) {
        *m->at++ = 'Z';
    }
    *m->at++ = ',';
}

static bool refuse_length(tr_error *err)
{
    return tr_fail_usage(err, "the rows would run past the year 2262");
}

static bool flush(market *m, tr_error *err)
{
    size_t length = (size_t)(m->at - m->buffer);
    m->at = m->buffer;
    return fwrite(m->buffer, 1, length, stdout) == length ||
           tr_fail(err, "cannot write to standard output: %s", strerror(errno));
}

static inline bool start_row(market *m, int64_t time_ns, const stock *s, tr_error *err)
{
    if (m->at > m->buffer + BUFFER_BYTES - MAX_LINE_BYTES && !flush(m, err)) return false;
    put_time(m, time_ns);
    memcpy(m->at, s->name, sizeof s->name);
    m->at += m->name_length;
    *m->at++ = ',';
    return true;
}

/* Every hundredth symbol is busy. */
static inline uint64_t pick_symbol(market *m)
{
    uint64_t count = m->asked.symbols, busy = tr_divide_up(count, BUSY_EVERY);
    if (m->asked.skew == 0 || count == 1) return random_below(m, count);
    if (tr_random_unit(&m->random) < m->asked.skew) return random_below(m, busy) * BUSY_EVERY;
    uint64_t quiet = random_below(m, count - busy);
    return quiet + quiet / (BUSY_EVERY - 1) + 1;
}

static bool write_ticks(market *m, tr_error *err)
{
    const tr_generate_settings *asked = &m->asked;
    if (tr_time_add(asked->start_ns, asked->span_ns) == INT64_MAX) return refuse_length(err);
    double slot_ns = (double)asked->span_ns / (double)asked->rows;
    list_stocks(m, slot_ns * (double)asked->symbols);
    m->at = stpcpy(m->buffer, "time,symbol,price,size\n");
    for (uint64_t row = 0; row < asked->rows; row++) {
        double offset_ns = ((double)row + tr_random_unit(&m->random)) * slot_ns;
        int64_t offset_us = (int64_t)(offset_ns / MICROSECOND_NS);
        stock *s = &m->stocks[pick_symbol(m)];
        advance(s, shock(m), 0);
        if (!start_row(m, tr_time_add(asked->start_ns, offset_us * MICROSECOND_NS), s, err))
            return false;
        put_price(m, s->cents);
        put_number(m, 1 + random_below(m, 500), 1, '\n');
    }
    return true;
}

static void put_bar(market *m, stock *s, double common)
{
    double open = moved(s, 0.2 * shock(m));
    advance(s, 0.9 * shock(m), common);
    double own = shock(m);
    put_price(m, open);
    put_price(m, fmax(open, s->cents) * (1 + s->volatility * 0.4 * fabs(own)));
    put_price(m, fmin(open, s->cents) / (1 + s->volatility * 0.4 * fabs(shock(m))));
    put_price(m, s->cents);
    put_number(m, 100 + random_below(m, (uint64_t)(50000 * (1 + fabs(own)))), 1, '\n');
}

static bool is_weekend(int64_t time_ns)
{
    int64_t since_a_saturday = tr_floor_divide(time_ns, TR_DAY_NS) - 2;
    return (since_a_saturday % 7 + 7) % 7 < 2;
}

static bool write_bars(market *m, tr_error *err)
{
    const tr_generate_settings *asked = &m->asked;
    bool daily = m->schedule.unit == TR_BAR_DAYS && m->schedule.length == 1;
    tr_period bar = tr_schedule_bar(&m->schedule, asked->start_ns);
    list_stocks(m, (double)bar.end_ns - (double)bar.start_ns);
    m->at = stpcpy(m->buffer, "time,symbol,open,high,low,close,volume\n");
    for (uint64_t left = asked->rows; left;) {
        double common = 0.4 * shock(m);
        bool trading = !daily || !is_weekend(bar.start_ns);
        for (uint64_t i = 0; trading && left && i < asked->symbols; i++) {
            if (tr_random_unit(&m->random) < asked->gaps) continue;
            if (!start_row(m, bar.start_ns, &m->stocks[i], err)) return false;
            put_bar(m, &m->stocks[i], common);
            left--;
        }
        bar = tr_schedule_bar(&m->schedule, bar.end_ns);
        if (left && bar.end_ns == INT64_MAX) return refuse_length(err);
    }
    return true;
}

static bool generate(tr_settings *settings, tr_error *err)
{
    const tr_generate_settings *asked = &settings->generate;
    stock *stocks = calloc(asked->symbols, sizeof *stocks);
    if (!stocks) return tr_fail_memory(err);
    market m = {.asked = *asked, .random = asked->seed, .stocks = stocks, .text_second = INT64_MIN};
    m.schedule = tr_schedule_of(settings->bars.length, (tr_hours){0}, settings->calendar);
    bool ok = (m.schedule.unit == TR_BAR_NONE ? write_ticks : write_bars)(&m, err);
    free(stocks);
    return ok && flush(&m, err);
}

const cli_command cli_generate_command = {
    .name = "generate",
    .options = TR_FOR_GENERATE,
    .summary = "Print a made-up market of ticks or bars as CSV.",
    .example = "tickrank generate --symbols 50 --rows 25000 --bar 1d > daily.csv",
    .run = generate,
};
