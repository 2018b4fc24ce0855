OCLGRIND_TESTS += test_sorts test_sections
