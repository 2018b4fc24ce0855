OCLGRIND_TESTS += test_promises
