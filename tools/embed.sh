#!/bin/sh
# Prints a C file that holds the named files, for engine/base/embedded.h.
set -eu
echo '#include "engine/base/embedded.h"'
echo 'const tr_embedded_file tr_embedded_files[] = {'
for path in "$@"; do
    echo "{\"$path\", (const char *)(const unsigned char[]){"
    od -An -v -tu1 "$path" | sed 's/[0-9][0-9]*/&,/g'
    echo '0}},'
done
echo '{0, 0}};'
