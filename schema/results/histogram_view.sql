SELECT formula, time, time_ns, low, high, symbols FROM $run_histogram
