SELECT r.time AS time, r.time_ns AS time_ns, s.symbol AS symbol$values
FROM $run_rows AS r, $run_symbols AS s
WHERE s.id = r.symbol
