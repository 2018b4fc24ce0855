/* Prints the man page or a shell's completion, from the table of options. */
#include "tools/cli/command.h"

#include <stdio.h>
#include <string.h>

/* Prints text with a backslash before each special character. */
static void print_escaped(const char *text, const char *special)
{
    for (; *text; text++)
        printf(strchr(special, *text) ? "\\%c" : "%c", *text);
}

static void print_roff(const char *before, const char *text, const char *after)
{
    printf("%s\\&", before);
    for (; *text; text++)
        printf(*text == '\\'   ? "\\e"
               : *text == '-'  ? "\\-"
               : *text == '\'' ? "\\(aq"
                               : "%c",
               *text);
    fputs(after, stdout);
}

static void print_man_command(const cli_command *command)
{
    printf(".SS tickrank %s %s\n", command->name, command->operands ? command->operands : "");
    print_roff("", command->summary, "\n");
    if (command->example) print_roff(".IP\n.EX\n", command->example, "\n.EE\n");
    for (const tr_option *option = NULL; (option = cli_next_option(command, option));) {
        fputs(".TP\n", stdout);
        if (option->letter) printf("\\fB\\-%c\\fR, ", option->letter);
        print_roff("\\fB\\-\\-", option->name, "\\fR");
        if (option->placeholder) print_roff(" \\fI", option->placeholder, "\\fR");
        print_roff("\n", cli_option_help(option).text,
                   option->type.as == TR_AS_TEXTS ? " (may repeat)\n" : "\n");
    }
}

static void print_man(void)
{
    puts(".TH TICKRANK 1 \"\" \"tickrank " TR_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\n"
         "tickrank \\- indicators and ranks for many symbols, from ticks to SQLite\n"
         ".SH SYNOPSIS\n"
         "\\fBtickrank\\fR \\fICOMMAND\\fR [\\fIARGUMENT\\fR]...\n"
         ".SH DESCRIPTION\n"
         "Computes formulas over ticks or bars, from files or ZeroMQ, on a GPU or a CPU.\n"
         "An INPUT is a file, a folder, or \\- for standard input.\n"
         "Progress, warnings and summaries go to standard error.\n"
         ".SH COMMANDS");
    for (const cli_command *const *command = cli_commands; *command; command++)
        print_man_command(*command);
    puts(".SH EXIT STATUS\n"
         "0 on success, 1 for bad input or a failure, 2 for wrong usage.\n"
         ".SH SEE ALSO\n"
         "\\fBsqlite3\\fR(1), and the manual in share/doc/tickrank under the same prefix.");
}

/* Prints the words that an option takes, if they are few: "dmy|mdy" and "previous" are such. */
static void print_choices(const tr_option *option)
{
    if (strcmp(option->name, "device") == 0)
        fputs("auto gpu cpu scalar", stdout);
    else if (!option->placeholder[strspn(option->placeholder, "abcdefghijklmnopqrstuvwxyz|")])
        for (const char *at = option->placeholder; *at; at++)
            putchar(*at == '|' ? ' ' : *at);
}

static void print_bash_cases(const cli_command *command)
{
    for (const tr_option *option = NULL; (option = cli_next_option(command, option));) {
        if (!option->placeholder) continue;
        printf("    %s,--%s,*) words='", command->name, option->name);
        print_choices(option);
        puts("' ;;");
    }
    printf("    %s,*,-*) words='--help", command->name);
    for (const tr_option *option = NULL; (option = cli_next_option(command, option));)
        printf(" --%s", option->name);
    puts("' ;;");
}

static void print_bash(void)
{
    fputs("_tickrank() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} words=\n"
          "    case ${COMP_WORDS[1]},${COMP_WORDS[COMP_CWORD-1]},$word in\n",
          stdout);
    for (const cli_command *const *command = cli_commands; *command; command++)
        print_bash_cases(*command);
    fputs("    esac\n    ((COMP_CWORD > 1)) || words='--help --version", stdout);
    for (const cli_command *const *command = cli_commands; *command; command++)
        printf(" %s", (*command)->name);
    puts("'\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\n"
         "complete -o default -F _tickrank tickrank");
}

static void print_fish(void)
{
    for (const cli_command *const *command = cli_commands; *command; command++) {
        printf("complete -c tickrank -n __fish_use_subcommand -f -a %s -d '", (*command)->name);
        print_escaped((*command)->summary, "\\'");
        puts("'");
        for (const tr_option *option = NULL; (option = cli_next_option(*command, option));) {
            printf("complete -c tickrank -n '__fish_seen_subcommand_from %s' -l %s -d '",
                   (*command)->name, option->name);
            print_escaped(cli_option_help(option).text, "\\'");
            if (option->placeholder) {
                fputs("' -r -a '", stdout);
                print_choices(option);
            }
            puts("'");
        }
    }
}

static void print_zsh(void)
{
    puts("#compdef tickrank\nif ((CURRENT == 2)); then\n    local -a names=(");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        printf("        \"%s:", (*command)->name);
        print_escaped((*command)->summary, "\\\"$`");
        puts("\"");
    }
    puts("    )\n    _describe command names\n    return\nfi\n"
         "shift words\n((CURRENT--))\ncase $words[1] in");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        printf("%s) _arguments \\\n", (*command)->name);
        for (const tr_option *option = NULL; (option = cli_next_option(*command, option));) {
            printf("    \"%s--%s[", option->type.as == TR_AS_TEXTS ? "*" : "", option->name);
            print_escaped(cli_option_help(option).text, "\\\"$`[]");
            if (option->placeholder) {
                fputs("]:value:_alternative 'files:file:_files' 'words:word:(", stdout);
                print_choices(option);
            }
            puts(option->placeholder ? ")'\" \\" : "]\" \\");
        }
        puts("    '*:file:_files' ;;");
    }
    puts("esac");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*print)(void);
    } forms[] = {{"1", print_man}, {"bash", print_bash}, {"fish", print_fish}, {"zsh", print_zsh}};
    for (size_t i = 0; argc == 2 && i < sizeof forms / sizeof *forms; i++) {
        if (strcmp(argv[1], forms[i].name) != 0) continue;
        forms[i].print();
        return fflush(stdout) != 0 || ferror(stdout);
    }
    fputs("usage: manual 1|bash|fish|zsh\n", stderr);
    return 2;
}
