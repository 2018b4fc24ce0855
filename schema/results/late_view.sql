SELECT time, time_ns, symbol, price, size, cause FROM $run_late
