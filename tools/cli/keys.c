#include "feeds/wire/keys.h"
#include "tools/cli/command.h"

#include <stdio.h>

static bool make_keys(tr_settings *settings, tr_error *err)
{
    for (size_t i = 0; i < settings->reading.inputs.count; i++) {
        const char *name = settings->reading.inputs.items[i].text;
        if (!*name) return tr_fail_usage(err, "a key's name cannot be empty");
        if (!tr_keys_create(name, err)) return false;
        tr_excerpt shown = tr_show_text(name);
        fprintf(stderr, "wrote %s.key, to give out, and %s.key_secret, to keep\n", shown.text,
                shown.text);
    }
    return true;
}

const cli_command cli_keys_command = {
    .name = "keys",
    .options = TR_FOR_KEYS,
    .operands = "NAME...",
    .summary = "Make key pairs for encrypted, allow-listed connections.",
    .example = "tickrank keys server alice",
    .run = make_keys,
};
