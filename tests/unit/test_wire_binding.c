/* Warnings about endpoints. This program's zmq_bind binds nothing outside the process. */
#include "engine/base/memory.h"
#include "feeds/wire/keys.h"
#include "feeds/wire/network.h"
#include "feeds/wire/publisher.h"
#include "feeds/wire/receiver.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

static tr_error err;
static size_t bind_count;

int zmq_bind(void *socket, const char *endpoint)
{
    int (*real_bind)(void *, const char *) =
        (int (*)(void *, const char *))dlsym(RTLD_NEXT, "zmq_bind");
    if (strncmp(endpoint, "inproc://", strlen("inproc://")) == 0)
        return real_bind(socket, endpoint);
    bind_count++;
    return 0;
}

static size_t count_warnings(const char *name, const char *endpoint, const char *keys)
{
    char secret[64];
    snprintf(secret, sizeof secret, "%s/own.key_secret", keys ? keys : "");
    const char *options[] = {name, endpoint, keys ? "key" : NULL, secret, "allow", keys, NULL};
    tr_settings settings;
    assert_true(tr_settings_of(&settings, TR_FOR_LIVE, options, &err));
    tr_notes warnings = {0};
    if (strcmp(name, "publish") == 0) {
        tr_publisher publisher = {0};
        assert_true(tr_publisher_open(&publisher, &settings, &warnings, &err));
        tr_publisher_close(&publisher);
    } else {
        tr_receiver *receiver =
            tr_receiver_new(&(tr_receiver_options){.settings = &settings}, &warnings, &err);
        assert_non_null(receiver);
        tr_receiver_free(receiver);
    }
    size_t count = warnings.count;
    if (count) assert_non_null(strstr(warnings.items[0].message, endpoint));
    tr_notes_free(&warnings);
    tr_settings_free(&settings);
    return count;
}

static void binding_beyond_loopback_without_keys_warns(void **state)
{
    (void)state;
    static const char *const local[] = {"tcp://127.0.0.1:1", "tcp://127.9.9.9:1", "tcp://[::1]:1",
                                        "tcp://localhost:1", "tcp://lo:1",        "ipc://nothing"};
    static const char *const open[] = {"tcp://*:1",           "tcp://0.0.0.0:1",
                                       "tcp://[::]:1",        "tcp://192.0.2.127:1",
                                       "tcp://127.example:1", "tcp://lo0x:1"};
    static const char *const options[] = {"publish", "listen"};
    char folder[] = "/tmp/tickrank-keys-XXXXXX";
    char path[64];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/own", folder);
    assert_true(tr_keys_create(path, &err));
    for (size_t option = 0; option < TR_COUNT(options); option++) {
        for (size_t i = 0; i < TR_COUNT(local); i++)
            assert_int_equal(count_warnings(options[option], local[i], NULL), 0);
        assert_true(bind_count >= TR_COUNT(local));
        for (size_t i = 0; i < TR_COUNT(open); i++)
            assert_int_equal(count_warnings(options[option], open[i], NULL), 1);
        assert_int_equal(count_warnings(options[option], open[0], folder), 0);
    }
    snprintf(path, sizeof path, "%s/own.key", folder);
    unlink(path);
    snprintf(path, sizeof path, "%s/own.key_secret", folder);
    unlink(path);
    rmdir(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(binding_beyond_loopback_without_keys_warns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
