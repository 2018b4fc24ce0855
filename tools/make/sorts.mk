OCLGRIND_TESTS += test_sorts
