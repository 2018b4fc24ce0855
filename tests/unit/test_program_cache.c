#include "engine/base/bytes.h"
#include "engine/device/program_cache.h"
#include "tests/unit/devices.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *source = "kernel void one(global int *out) { *out = 1; }";

static bool is_cached(const tr_device *device, const char *text)
{
    cl_program program = tr_program_cache_load(device, text, "");
    if (program) clReleaseProgram(program);
    return program != NULL;
}

static void write_file(const char *path, const tr_bytes *bytes, size_t length)
{
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes->data, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
}

static void assert_damage_is_a_miss(const tr_device *device, const char *path)
{
    tr_bytes whole = {0};
    tr_error err;
    assert_true(tr_bytes_add_file(&whole, path, 1 << 28, &err));
    for (size_t at = 0; at < whole.length; at += 1 + at / 4) {
        write_file(path, &whole, at);
        assert_false(is_cached(device, source));
        whole.data[at] ^= 1;
        write_file(path, &whole, whole.length);
        assert_false(is_cached(device, source));
        whole.data[at] ^= 1;
    }
    tr_bytes_free(&whole);
}

static void a_damaged_or_unwritable_cache_is_only_a_miss(void **state)
{
    tr_device *device = *state;
    if (!device->context) return;
    device->info.is_pocl = false;
    cl_program program = clCreateProgramWithSource(device->context, 1, &source, NULL, NULL);
    assert_int_equal(clBuildProgram(program, 0, NULL, "", NULL, NULL), CL_SUCCESS);

    setenv("XDG_CACHE_HOME", "/dev/null", 1);
    tr_program_cache_save(device, source, program);
    assert_false(is_cached(device, source));

    char root[] = "/tmp/tickrank-cache-XXXXXX";
    char path[PATH_MAX];
    assert_non_null(mkdtemp(root));
    setenv("XDG_CACHE_HOME", root, 1);
    tr_program_cache_save(device, source, program);
    assert_true(is_cached(device, source));
    glob_t slots;
    snprintf(path, sizeof path, "%s/tickrank/*", root);
    assert_int_equal(glob(path, 0, NULL, &slots), 0);
    assert_damage_is_a_miss(device, slots.gl_pathv[0]);
    tr_program_cache_save(device, source, program);
    assert_true(is_cached(device, source));

    clReleaseProgram(program);
    unlink(slots.gl_pathv[0]);
    globfree(&slots);
    *strrchr(path, '/') = '\0';
    assert_int_equal(rmdir(path) | rmdir(root), 0);
}

int main(void)
{
    /* The drivers choose their own cache folders before the test moves ours. */
    tr_device_info all[TR_MAX_DEVICES];
    tr_device_list(all);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_damaged_or_unwritable_cache_is_only_a_miss),
    };
    return test_on_devices(tests, sizeof tests / sizeof *tests);
}
