OCLGRIND_TESTS += test_sorts test_sections test_histograms
