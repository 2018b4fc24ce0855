SELECT pass, source, line, cause, text FROM $run_bad_rows
