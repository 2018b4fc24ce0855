#include "tests/unit/devices.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* cmocka's group set-up takes no argument. */
static tr_device *current_device;

static int lend_device(void **state)
{
    *state = current_device;
    return 0;
}

static int run_group(const struct CMUnitTest *tests, size_t count)
{
    print_message("On %s, in %s shapes\n", tr_device_name(current_device),
                  current_device->gpu_shapes ? "gpu" : "cpu");
    return _cmocka_run_group_tests("devices", tests, count, lend_device, NULL);
}

static int test_on_device(const char *name, const struct CMUnitTest *tests, size_t count)
{
    tr_error err;
    current_device = tr_device_open(name, &err);
    if (!current_device) {
        print_error("%s\n", err.message);
        return 1;
    }
    int failures = run_group(tests, count);
    bool has_other_shapes = current_device->context && !getenv("TICKRANK_SHAPES");
    tr_device_close(current_device);
    if (!has_other_shapes) return failures;

    current_device = tr_device_open(name, &err);
    if (!current_device) return failures + 1;
    current_device->gpu_shapes = !current_device->gpu_shapes;
    failures += run_group(tests, count);
    tr_device_close(current_device);
    return failures;
}

int test_on_devices(const struct CMUnitTest *tests, size_t count)
{
    const char *chosen = getenv("TICKRANK_TEST_DEVICES");
    char names[256];
    snprintf(names, sizeof names, "%s", chosen && *chosen ? chosen : "scalar,cpu");
    int failures = 0;
    char *rest = NULL;
    for (char *name = strtok_r(names, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
        failures += test_on_device(name, tests, count);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

bool test_is_small(void)
{
    return getenv("TICKRANK_TEST_SMALL") != NULL;
}
