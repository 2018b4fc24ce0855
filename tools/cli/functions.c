#include "engine/formula/library.h"
#include "tools/cli/command.h"

#include <stdio.h>
#include <string.h>

/* For printf's %.*s. */
#define PHRASE(phrase) (int)(phrase).length, (phrase).at

/* `on` belongs to the compiler, not to the prelude. This describes it for those who look it up. */
static const tr_source other_clocks = {
    .text =
        "## Other clocks\n\n"
        "# x as of the latest longer bar that has ended, as in on(1d, sma(close, 200)), or of the\n"
        "# latest row of a table from --join.\n"
        "# Also: request.security\n"
        "def on(clock, x) = x",
    .is_file = true};

static bool is_public(const tr_statement *function)
{
    return function->name[0] != '_';
}

/* Each line's end and the "# " after it become `between`. */
static void print_meaning(tr_description about, const char *between)
{
    for (size_t i = 0; i < about.meaning.length; i++) {
        if (about.meaning.at[i] != '\n') {
            putchar(about.meaning.at[i]);
            continue;
        }
        fputs(between, stdout);
        i += strlen("# ");
    }
    if (about.also.length) printf(" Elsewhere: %.*s.", PHRASE(about.also));
}

static void print_entry(const tr_statement *function, tr_description about)
{
    printf("  %s\n      ", tr_signature(function).text);
    print_meaning(about, "\n      ");
    if (about.warm_up.length) printf(" Warm-up: %.*s.", PHRASE(about.warm_up));
    printf("\n");
}

static void print_list(const tr_statement *function)
{
    for (; function; function = function->next) {
        tr_description about = tr_library_describe(function);
        if (about.heading.length) printf("%.*s\n", PHRASE(about.heading));
        if (is_public(function)) print_entry(function, about);
        if (!function->next || tr_library_describe(function->next).heading.length) printf("\n");
    }
}

static void print_tables(const tr_statement *function)
{
    for (; function; function = function->next) {
        tr_description about = tr_library_describe(function);
        if (about.heading.length)
            printf("\n## %.*s\n\n| Function | Meaning | Warm-up |\n|---|---|---|\n",
                   PHRASE(about.heading));
        if (!is_public(function)) continue;
        printf("| `%s` | ", tr_signature(function).text);
        print_meaning(about, " ");
        printf(" |");
        if (about.warm_up.length) printf(" `%.*s`", PHRASE(about.warm_up));
        printf(" |\n");
    }
}

/* Prints the functions that `word` fits just so well. With no fit, their names must hold it. */
static bool print_matches(const tr_statement *function, const char *word, tr_fit fit,
                          tr_suggestion *suggestion)
{
    bool found = false;
    for (; function; function = function->next) {
        if (!is_public(function)) continue;
        tr_suggestion_offer(suggestion, function->name);
        if (tr_library_fit(function, suggestion->typed) != fit ||
            (fit == TR_FIT_NONE && !strcasestr(function->name, word)))
            continue;
        print_entry(function, tr_library_describe(function));
        found = true;
    }
    return found;
}

/* The last resort, for a word such as Heikin that no name holds. */
static bool print_mentions(const tr_statement *function, const char *word)
{
    bool found = false;
    size_t length = strlen(word);
    for (; function; function = function->next) {
        if (!is_public(function)) continue;
        tr_description about = tr_library_describe(function);
        size_t at = 0;
        while (at + length <= about.meaning.length &&
               strncasecmp(about.meaning.at + at, word, length) != 0)
            at++;
        if (at + length > about.meaning.length) continue;
        print_entry(function, about);
        found = true;
    }
    return found;
}

static bool search(const tr_statement *prelude, const tr_statement *dialect, const char *word,
                   tr_error *err)
{
    tr_suggestion suggestion = {.typed = {.at = word, .length = strlen(word)}};
    bool found = false;
    for (int fit = TR_FIT_EXACT; fit >= TR_FIT_NONE; fit--) {
        found |= print_matches(dialect, word, (tr_fit)fit, &suggestion);
        found |= print_matches(prelude, word, (tr_fit)fit, &suggestion);
    }
    if (found || print_mentions(prelude, word)) return true;
    tr_excerpt shown = tr_show_text(word);
    if (!suggestion.best) return tr_fail_usage(err, "no function is named like '%s'", shown.text);
    return tr_fail_usage(err, "no function is named like '%s'; did you mean '%s'?", shown.text,
                         suggestion.best);
}

static bool print_functions(const tr_settings *settings, tr_arena *arena, tr_error *err)
{
    bool markdown = settings->formulas.as_markdown;
    const char *dialect_name = markdown ? "alpha101" : settings->formulas.dialect;
    tr_statement *prelude;
    tr_statement *dialect = NULL;
    if (!tr_library_parse(NULL, arena, &prelude, err) ||
        (dialect_name && !tr_library_parse(dialect_name, arena, &dialect, err)))
        return false;

    tr_statement *on;
    if (!tr_parse_statements(&other_clocks, arena, &on, err)) return false;
    on->next = prelude;

    const tr_texts *words = &settings->reading.inputs;
    for (size_t i = 0; i < words->count; i++)
        if (!search(on, dialect, words->items[i].text, err)) return false;
    if (words->count) return true;
    if (markdown) {
        puts(
            "# Functions\n\n"
            "This page is the output of `tickrank functions --markdown`. The warm-up is the\n"
            "number of values that come before the first result. [Formulas](formulas.md) explains\n"
            "the language, and [Coming from TA-Lib](talib.md) the names from that library.");
        print_tables(prelude);
        print_tables(dialect);
        return true;
    }
    print_list(on);
    print_list(dialect);
    printf("Operators, from the loosest: ?:  or  and  not  < <= > >= == !=  + -  * / %%  ^\n"
           "null is the undefined value. The warm-up counts the values before the first result.\n");
    return true;
}

static bool run_functions(tr_settings *settings, tr_error *err)
{
    tr_arena arena = {0};
    bool ok = print_functions(settings, &arena, err);
    tr_arena_free(&arena);
    return ok;
}

const cli_command cli_functions_command = {
    .name = "functions",
    .options = TR_FOR_FUNCTIONS,
    .operands = "[NAME...]",
    .summary = "List the functions of formulas, or find them by our NAME, TA-Lib's or Pine's.",
    .example = "tickrank functions macd",
    .run = run_functions,
};
