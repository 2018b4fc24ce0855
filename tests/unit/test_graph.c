#include "engine/base/memory.h"
#include "engine/formula/graph.h"
#include "engine/formula/library.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const tr_layout bars = {6, {"open", "high", "low", "close", "volume", "P/E"}, false, false};
static const tr_layout ticks = {2, {"close", "volume"}, true, false};
static tr_error err;

/* Takes the settings' names and values in turn. */
#define COMPILE(layout, ...) compile(layout, (const char *[]){__VA_ARGS__, NULL})

static tr_graph *compile(const tr_layout *layout, const char **words)
{
    tr_settings settings;
    assert_true(tr_settings_of(&settings, TR_FOR_LIVE | TR_FOR_BACKTEST, words, &err));
    tr_graph *graph = tr_graph_compile(&settings, layout, &err);
    tr_settings_free(&settings);
    return graph;
}

static tr_graph *made(tr_graph *graph)
{
    if (!graph) fail_msg("%s", err.message);
    return graph;
}

static void assert_said(const char *text)
{
    if (!strstr(err.message, text)) fail_msg("'%s' is not in: %s", text, err.message);
    assert_true(err.usage);
}

static const tr_node *result(const tr_graph *graph, size_t formula)
{
    return &graph->nodes[graph->formulas[formula].node];
}

static void constants_fold_by_precedence(void **state)
{
    (void)state;
    static const struct {
        const char *formula;
        double value;
    } cases[] = {
        {"a=1+2*3", 7},
        {"a=-2^2", -4},
        {"a=2^3^2", 512},
        {"a=2^-1", 0.5},
        {"a=10-4-3", 3},
        {"a=8/4/2", 1},
        {"a=1<2 and 2<1", 0},
        {"a=not 1==2", 1},
        {"a=1 or 0 and 0", 1},
        {"a=0?1:0?2:3", 3},
        {"a=null and 0", 0},
        {"a=null or 1", 1},
        {"a=if(null,1,2)", 2},
        {"a=coalesce(1/0,5)", 5},
        {"a=max(1,4,3,2)", 4},
        {"a=9h+30m", 34200},
        {"a=.5e1", 5},
        {"a=clip(top=3,bottom=1,x=9)", 3},
        {"a=is_null(0/0)", 1},
        {"a=ceil(-1.5)", -1},
        {"def f(x,y=x+1)=x*y; a=f(3)", 12},
    };
    for (size_t i = 0; i < TR_COUNT(cases); i++) {
        tr_graph *graph = made(COMPILE(&bars, "indicator", cases[i].formula));
        assert_int_equal(result(graph, 0)->kind, TR_NODE_CONSTANT);
        if (result(graph, 0)->value != cases[i].value) fail_msg("%s", cases[i].formula);
        tr_graph_free(graph);
    }
}

static void equal_expressions_share_a_node(void **state)
{
    (void)state;
    tr_graph *graph =
        made(COMPILE(&bars, "indicator", "a=macd(close); b=ema(close,12)-ema(close,26)",
                     "indicator", "c=macd(open)"));
    assert_ptr_equal(result(graph, 0), result(graph, 1));
    assert_ptr_not_equal(result(graph, 0), result(graph, 2));
    tr_graph_free(graph);
}

static void windows_of_bare_fields_are_exact(void **state)
{
    (void)state;
    tr_graph *graph = made(
        COMPILE(&bars, "indicator", "_c=close; a=sma(_c,3); b=sum(`P/E`,3); d=sma(close+1,3)"));
    assert_int_equal(graph->formulas[0].role, TR_FORMULA_HIDDEN);
    assert_int_equal(result(graph, 1)->kind, TR_NODE_FIELD_MEAN);
    assert_int_equal(result(graph, 2)->kind, TR_NODE_FIELD_SUM);
    assert_string_equal(result(graph, 2)->text, "P/E");
    assert_int_equal(result(graph, 3)->kind, TR_NODE_OPERATOR);
    tr_graph_free(graph);
}

static void a_column_hides_a_function_only_from_the_user(void **state)
{
    (void)state;
    static const tr_layout layout = {4, {"high", "low", "close", "trange"}, false, false};
    tr_graph *graph = made(COMPILE(&layout, "indicator", "a=trange; b=atr(3); c=rma(trange(),3)"));
    assert_int_equal(result(graph, 0)->kind, TR_NODE_FIELD);
    assert_ptr_equal(result(graph, 1), result(graph, 2));
    tr_graph_free(graph);
}

static void defaults_rank_only_bars(void **state)
{
    (void)state;
    tr_graph *graph = made(COMPILE(&bars, "keep", "r <= 20"));
    assert_int_equal(graph->formula_count, 3);
    assert_true(graph->formulas[2].is_rank && !graph->formulas[0].is_rank);
    tr_graph_free(graph);
    graph = made(COMPILE(&ticks, "alert", "up=fast>slow"));
    assert_int_equal(graph->formula_count, 3);
    assert_int_equal(graph->formulas[2].role, TR_FORMULA_ALERT);
    tr_graph_free(graph);
}

static void parameters_bind_and_are_checked(void **state)
{
    (void)state;
    tr_graph *graph = made(COMPILE(&bars, "param", "w=5:20:5", "param", "k=1,2", "indicator",
                                   "a=sma(close,2*w+k); b=sma(close,12); c=delay(close,k)"));
    assert_true(result(graph, 0)->varies && !result(graph, 1)->varies);
    assert_true(tr_graph_bind(graph, (double[]){5, 2}, &err));
    assert_true(graph->nodes[result(graph, 0)->constants[0]].value == 12);
    assert_ptr_not_equal(result(graph, 0), result(graph, 1));
    assert_false(tr_graph_bind(graph, (double[]){0, 0}, &err));
    assert_said("sma: n must be a window");
    assert_false(tr_graph_bind(graph, (double[]){5, -1}, &err));
    assert_said("future");
    tr_graph_free(graph);
}

/* Calls a function with the plainest argument of each type. */
static void write_call(const tr_statement *function, tr_bytes *text)
{
    tr_bytes_printf(text, "a=%s(", function->name);
    for (size_t i = 0; i < function->parameter_count && !function->parameters[i].fallback; i++) {
        tr_type type = function->parameters[i].type;
        const char *value = type == TR_TYPE_TEXT ? "'SPY'" : type < TR_TYPE_NUMBER ? "open" : "1";
        tr_bytes_printf(text, "%s%s", i ? "," : "", value);
    }
    tr_bytes_printf(text, ")");
}

static void assert_well_formed(const tr_graph *graph)
{
    for (size_t i = 0; i < graph->node_count; i++) {
        const tr_node *node = &graph->nodes[i];
        for (size_t j = 0; j < node->input_count; j++)
            assert_true(node->inputs[j] < i);
        for (size_t j = 0; j < node->constant_count; j++)
            assert_int_equal(graph->nodes[node->constants[j]].kind, TR_NODE_CONSTANT);
        if (node->kind == TR_NODE_OPERATOR && node->op->slot_words &&
            strcmp(node->op->name, "delay") != 0)
            assert_true(graph->nodes[node->constants[0]].value >= 1);
    }
}

static void check_library(const char *dialect)
{
    tr_arena arena = {0};
    tr_statement *function;
    assert_true(tr_library_parse(dialect, &arena, &function, &err));
    for (; function; function = function->next) {
        if (function->name[0] == '_') continue;
        assert_true(tr_library_describe(function).meaning.length > 0);
        tr_bytes text = {0};
        write_call(function, &text);
        tr_graph *graph =
            made(COMPILE(&bars, "indicator", text.data, dialect ? "dialect" : NULL, dialect));
        assert_well_formed(graph);
        tr_graph_free(graph);
        tr_bytes_free(&text);
    }
    tr_arena_free(&arena);
}

static void every_function_compiles_and_is_described(void **state)
{
    (void)state;
    check_library(NULL);
    check_library("alpha101");
}

static void mistakes_are_explained(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a=smaa(close,3)", "did you mean 'sma'?\n    a=smaa(close,3)\n      ^^^^"},
        {"a=sma(clsoe,3)", "did you mean 'close'?\n    a=sma(clsoe,3)\n          ^^^^^"},
        {"a=bb_upper(close,0)", "not 0\n    a=bb_upper(close,0)\n                     ^"},
        {"a=shift(close,1)", "did you mean 'delay'?"},
        {"a=sma(close,2.5)", "whole number"},
        {"a=sma(close,1000001)", "from 1 to 1000000"},
        {"a=sma(close,volume)", "not a series"},
        {"a=sma(close,2*5m)", "not a duration"},
        {"a=sma(close)", "sma(x, n): n is missing"},
        {"a=sma(close,3,4)", "too many arguments for sma(x, n)"},
        {"a=sma(close,3,n=4)", "n is given twice"},
        {"a=sma(close,m=4)", "no argument 'm'"},
        {"a=sma('close',4)", "text is not a value"},
        {"a=ret(close,-1)", "future"},
        {"a=ret(close,-1h)", "future"},
        {"a=rank(close,ties=first)", "one of average, min, max, dense and ordinal"},
        {"a=rank(close,by=sector)", "--groups"},
        {"a=of(close,SPY)", "unknown name 'SPY'"},
        {"a=of(close,1)", "text in quotes"},
        {"a=rsi(14)", "rsi(x, n=14): x must be a series such as close"},
        {"a=zscore(close,20)", "ts_zscore"},
        {"a=session_max(high,30m)", "when must be a test such as"},
        {"a=atr", "write atr(n=14)"},
        {"a=close(1)", "delay(close, n)"},
        {"a=close[1]", "delay(x, n)"},
        {"a=vwap", "no field 'vwap', only open, high"},
        {"a=1<2<3", "do not chain"},
        {"a=(1+2", "expected ')', but the formula ends"},
        {"a=1; A=2", "'a' is already defined"},
        {"Close=1", "already have a column 'close'"},
        {"sma(close,3)", "expected NAME=EXPR"},
        {"a\xc2\xa0= close", "spaces must be plain ASCII"},
        {"a=a+1", "unknown name 'a'"},
        {"def f(x)=f(x); a=f(1)", "unknown function 'f'"},
        {"a=$mean(close,0)", "unexpected '$'"},
        {"a=_rises(0)", "unknown function '_rises'"},
    };
    for (size_t i = 0; i < TR_COUNT(cases); i++) {
        assert_null(COMPILE(&bars, "indicator", cases[i][0]));
        assert_said(cases[i][1]);
    }
    assert_null(COMPILE(&ticks, "indicator", "a=1+atr(3)"));
    assert_said("atr: the input has no field 'high', only close, volume; --bar");
    assert_null(COMPILE(&ticks, "indicator", "a=zscore(close)"));
    assert_said("--bar");
    assert_null(
        COMPILE(&bars, "formula-file", "my.tr", "formula-text", "# Mine\na = 1\nb = a +\n"));
    assert_said("my.tr:3: expected a value");
    assert_null(COMPILE(&bars, "where", "close = 1"));
    assert_said("--where: expected an operator, not '='; to compare, write ==");
}

/* The formula `start`, then `count` pieces that may print i + 1 and then i twice, then `end`. */
static void assert_too_large(const char *start, const char *piece, int count, const char *end,
                             const char *said)
{
    tr_bytes text = {0};
    tr_bytes_printf(&text, "%s", start);
    for (int i = 0; i < count; i++)
        tr_bytes_printf(&text, piece, i + 1, i, i);
    tr_bytes_printf(&text, "%s", end);
    assert_null(COMPILE(&bars, "indicator", text.data));
    assert_said(said);
    tr_bytes_free(&text);
}

static void sizes_have_limits(void **state)
{
    (void)state;
    assert_too_large("a=", "(", 100000, "1", "nest at most 200 deep");
    assert_too_large("a=", "-", 100000, "1", "nest at most 200 deep");
    assert_too_large("a=close", "+1", 100000, "", "chain at most 1000");
    assert_too_large("a=1", " ", 1 << 20, "", "at most 1048576 bytes");
    assert_too_large("", "a%d=1;", 1001, "", "at most 1000 formulas");
    assert_too_large("", "def f%d(x)=1;", 4001, "", "at most 4000 names");
    assert_too_large("def f0(x)=x;", "def f%d(x)=f%d(x)+f%d(x);", 60, "a=f60(close)",
                     "terms in all");
    assert_too_large("def f0(x)=x+1;", "def f%d(x)=f%d(f%d(x));", 60, "a=f60(close)",
                     "steps in all");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_fold_by_precedence),
        cmocka_unit_test(equal_expressions_share_a_node),
        cmocka_unit_test(windows_of_bare_fields_are_exact),
        cmocka_unit_test(a_column_hides_a_function_only_from_the_user),
        cmocka_unit_test(defaults_rank_only_bars),
        cmocka_unit_test(parameters_bind_and_are_checked),
        cmocka_unit_test(every_function_compiles_and_is_described),
        cmocka_unit_test(mistakes_are_explained),
        cmocka_unit_test(sizes_have_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
