#include "feeds/tick/words.h"

/* The plain letters of U+00C0 to U+017F. */
static const char latin_letters[] =
    "aaaaaaaceeeeiiiidnooooo ouuuuytsaaaaaaaceeeeiiiidnooooo ouuuuyty"
    "aaaaaaccccccccddddeeeeeeeeeegggggggghhhhiiiiiiiiiiiijjkkklllllll"
    "lllnnnnnnnnnoooooooorrrrrrssssssssttttttuuuuuuuuuuuuwwyyyzzzzzzs";

/* Folds a character of two bytes into `out`, and returns how many bytes that took. */
static size_t fold_pair(unsigned code, char *out)
{
    bool is_accent = code >= 0x300 && code < 0x370;
    if (code < 0xc0 || is_accent) return 0;
    if (code < 0x180) {
        *out = latin_letters[code - 0xc0];
        return *out != ' ';
    }
    if (code >= 0x410 && code < 0x430) code += 0x20;
    if (code == 0x401 || code == 0x451) code = 0x435;
    out[0] = (char)(0xc0 | code >> 6);
    out[1] = (char)(0x80 | (code & 0x3f));
    return 2;
}

tr_folded tr_fold(tr_cell cell)
{
    const char *text = cell.text;
    tr_folded word;
    size_t length = cell.length, count = 0;
    for (size_t i = 0; i < length && count + 3 < sizeof word.text; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (tr_is_letter(text[i]) || tr_is_digit(text[i]))
            word.text[count++] = (char)(byte | 0x20);
        else if ((byte & 0xe0) == 0xc0 && i + 1 < length)
            count += fold_pair((byte & 0x1fU) << 6 | (text[++i] & 0x3f), word.text + count);
        else if (length - i >= 3 && memcmp(text + i, "\xef\xbb\xbf", 3) == 0)
            i += 2;
        else if (byte >= 0x80)
            word.text[count++] = text[i];
    }
    word.text[count] = '\0';
    return word;
}

int tr_word_place(const char *list, const char *word)
{
    size_t length = strlen(word);
    if (length == 0) return -1;
    for (const char *at = list; (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ' ') && at[length] == ' ') return (int)(at - list);
    return -1;
}

bool tr_is_listed(const char *list, tr_cell cell)
{
    return tr_word_place(list, tr_fold(cell).text) >= 0;
}

tr_cell tr_next_item(const char **list)
{
    tr_cell item = {*list, strcspn(*list, ",")};
    *list = item.text[item.length] ? item.text + item.length + 1 : NULL;
    return tr_trim(item);
}

bool tr_cut_at(tr_cell cell, char mark, tr_cell *before, tr_cell *after)
{
    const char *at = memchr(cell.text, mark, cell.length);
    if (!at) return false;
    *before = tr_trim((tr_cell){cell.text, (size_t)(at - cell.text)});
    *after = tr_trim((tr_cell){at + 1, (size_t)(cell.text + cell.length - at - 1)});
    return true;
}

static size_t wide_space_length(tr_cell cell, bool at_end)
{
    static const char *const wide[] = {
        "\xc2\xa0", "\xef\xbb\xbf", "\xe2\x80\x8b", "\xe2\x80\x8e", "\xe2\x80\xaf", "\xe3\x80\x80",
        NULL};
    for (const char *const *space = wide; *space; space++) {
        size_t length = strlen(*space);
        if (length <= cell.length &&
            !memcmp(cell.text + (at_end ? cell.length - length : 0), *space, length))
            return length;
    }
    return 0;
}

/* Of the space at the start of a cell that is not empty, or at its end. */
static inline size_t space_length(tr_cell cell, bool at_end)
{
    unsigned char byte = (unsigned char)cell.text[at_end ? cell.length - 1 : 0];
    if (byte < 0x80) return byte == ' ' || byte == '\t' || byte == '\r' || byte == 0x1a;
    return wide_space_length(cell, at_end);
}

tr_cell tr_trim(tr_cell cell)
{
    size_t skip;
    while (cell.length && (skip = space_length(cell, false)))
        cell = (tr_cell){cell.text + skip, cell.length - skip};
    while (cell.length && (skip = space_length(cell, true)))
        cell.length -= skip;
    return cell;
}

bool tr_has_digit(tr_cell cell)
{
    for (size_t i = 0; i < cell.length; i++)
        if (tr_is_digit(cell.text[i])) return true;
    return false;
}

size_t tr_leading_digits(tr_cell cell)
{
    size_t count = 0;
    while (count < cell.length && tr_is_digit(cell.text[count]))
        count++;
    return count;
}

bool tr_is_utf8(const char *text, size_t length)
{
    for (size_t i = 0; i < length;) {
        uint64_t eight;
        if (length - i >= 8 && (memcpy(&eight, text + i, 8), !(eight & 0x8080808080808080))) {
            i += 8;
            continue;
        }
        size_t step = (unsigned char)text[i] < 0x80 ? 1 : tr_printable_length(text + i, length - i);
        bool is_control = text[i] == '\xc2' && i + 1 < length && (text[i + 1] & 0xe0) == 0x80;
        if (!step && !is_control) return false;
        i += is_control ? 2 : step;
    }
    return true;
}
