OCLGRIND_TESTS += test_sorts test_cross_sections test_histograms
