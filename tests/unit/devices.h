/* Runs cmocka tests on each device in TICKRANK_TEST_DEVICES, by default "scalar,cpu". */
#ifndef TR_TEST_DEVICES_H
#define TR_TEST_DEVICES_H

#include "engine/base/memory.h"
#include "engine/device/device.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* A test's *state is the open tr_device. An OpenCL device runs the tests in both work shapes,
 * unless TICKRANK_SHAPES names one. Gives main's exit status. */
int test_on_devices(const struct CMUnitTest *tests, size_t count);

#define TEST_ON_DEVICES(tests) test_on_devices(tests, TR_COUNT(tests))

/* Whether TICKRANK_TEST_SMALL asks for small inputs, as it does under a simulator. */
bool test_is_small(void);

/* Fails the test with the message in `err`, a tr_error in scope, unless the call succeeds. */
#define assert_ok(call)                           \
    do {                                          \
        if (!(call)) fail_msg("%s", err.message); \
    } while (0)

#endif
