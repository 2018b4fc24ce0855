#include "feeds/wire/keys.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zmq.h>

enum { KEY_TEXT_LENGTH = 40, MAX_CERTIFICATE_BYTES = 1 << 16 };

/* `secret_key` is NULL for a public certificate. */
static bool write_certificate(const char *path, const char *public_key, const char *secret_key,
                              tr_error *err)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, secret_key ? 0600 : 0644);
    if (file < 0) return tr_fail_file(err, path, strerror(errno));
    bool ok =
        dprintf(file,
                "# A ZeroMQ CURVE certificate. %s\nmetadata\ncurve\n    public-key = \"%s\"\n",
                secret_key ? "Keep it secret." : "Give it to the other side.", public_key) > 0 &&
        (!secret_key || dprintf(file, "    secret-key = \"%s\"\n", secret_key) > 0);
    if (close(file) == 0 && ok) return true;
    tr_fail_file(err, path, strerror(errno));
    unlink(path);
    return false;
}

bool tr_keys_create(const char *name, tr_error *err)
{
    char public_key[KEY_TEXT_LENGTH + 1];
    char secret_key[KEY_TEXT_LENGTH + 1];
    if (zmq_curve_keypair(public_key, secret_key) != 0)
        return tr_fail(err, "cannot make CURVE keys: %s", zmq_strerror(errno));
    tr_bytes public_path = {0};
    tr_bytes secret_path = {0};
    tr_bytes_printf(&public_path, "%s.key", name);
    tr_bytes_printf(&secret_path, "%s.key_secret", name);
    bool ok = tr_bytes_ok(&public_path, err) && tr_bytes_ok(&secret_path, err) &&
              write_certificate(secret_path.data, public_key, secret_key, err);
    if (ok && !write_certificate(public_path.data, public_key, NULL, err)) {
        unlink(secret_path.data);
        ok = false;
    }
    tr_bytes_free(&public_path);
    tr_bytes_free(&secret_path);
    return ok;
}

/* Finds a line such as: public-key = "..." */
static bool find_key(const char *text, const char *label, uint8_t *key)
{
    for (const char *line = text; line && *line; line += strcspn(line, "\n")) {
        line += strspn(line, " \t\r\n");
        if (strncmp(line, label, strlen(label)) != 0) continue;
        const char *value = line + strlen(label);
        value += strspn(value, " \t=");
        if ((*value != '"' && *value != '\'') || strcspn(++value, "\"'\n") != KEY_TEXT_LENGTH)
            return false;
        char encoded[KEY_TEXT_LENGTH + 1] = {0};
        memcpy(encoded, value, KEY_TEXT_LENGTH);
        for (const char *letter = encoded; *letter; letter++)
            if (*letter <= ' ' || *letter > '~') return false;
        return zmq_z85_decode(key, encoded) != NULL;
    }
    return false;
}

bool tr_keys_read(const char *path, uint8_t *public_key, uint8_t *secret_key, tr_error *err)
{
    tr_bytes text = {0};
    bool ok = tr_bytes_add_file(&text, path, MAX_CERTIFICATE_BYTES, err);
    if (ok && !find_key(text.data, "public-key", public_key))
        ok = tr_fail_file(err, path, "this holds no public key; 'tickrank keys' makes key files");
    if (ok && secret_key && !find_key(text.data, "secret-key", secret_key))
        ok = tr_fail_file(err, path, "this holds no secret key; --key takes the .key_secret file");
    if (text.data) explicit_bzero(text.data, text.length);
    tr_bytes_free(&text);
    return ok;
}

static bool allow_file(const char *path, tr_bytes *keys, tr_error *err)
{
    uint8_t key[TR_CURVE_KEY_BYTES];
    if (!tr_keys_read(path, key, NULL, err)) return false;
    tr_bytes_add(keys, key, sizeof key);
    return tr_bytes_ok(keys, err);
}

bool tr_keys_read_allowed(const char *path, tr_bytes *keys, tr_error *err)
{
    DIR *folder = opendir(path);
    if (!folder && errno == ENOTDIR) return allow_file(path, keys, err);
    if (!folder) return tr_fail_file(err, path, strerror(errno));
    size_t before = keys->length;
    tr_bytes file = {0};
    bool ok = true;
    for (struct dirent *entry; ok && (entry = readdir(folder));) {
        const char *extension = strrchr(entry->d_name, '.');
        if (!extension || strcmp(extension, ".key") != 0) continue;
        tr_bytes_clear(&file);
        tr_bytes_printf(&file, "%s/%s", path, entry->d_name);
        ok = tr_bytes_ok(&file, err) && allow_file(file.data, keys, err);
    }
    closedir(folder);
    tr_bytes_free(&file);
    if (ok && keys->length == before)
        return tr_fail_file(err, path, "this folder holds no .key file");
    return ok;
}
