/* Which options a stored run keeps when it goes on. The table of options says so for each. */
#ifndef TR_RESUME_H
#define TR_RESUME_H

#include "engine/base/bytes.h"
#include "engine/options/settings.h"

/* Fills `merged` with the `given` settings, and the `stored` options that are kept at least as
 * firmly as `least`. A fixed option that is given another value is refused by name, with `advice`
 * (such as "use --replace") ending the message; with no advice, the new value holds. Free `merged`
 * after a failure too. */
bool tr_settings_resume(tr_settings *merged, const tr_settings *given, const tr_properties *stored,
                        tr_permanence least, const char *advice, tr_error *err);

/* Adds a space, and the text as one word of a shell's command, with no byte that a terminal would
 * obey. */
void tr_spell_word(tr_bytes *out, const char *text);

/* Adds the options, as a shell takes them, that say all that the run keeps with the given changes.
 * Each follows a space. */
bool tr_spell_resumed(const tr_settings *given, const tr_properties *stored, tr_bytes *out,
                      tr_error *err);

/* Adds a line for each option that the stored run kept and the settings lack. */
bool tr_spell_dropped(const tr_settings *settings, const tr_properties *stored, tr_bytes *out,
                      tr_error *err);

#endif
