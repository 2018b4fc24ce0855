SELECT first_time_ns, last_time_ns, row_count, length(data) AS bytes FROM $run_blocks
