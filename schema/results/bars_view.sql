SELECT t.time AS time, t.time_ns AS time_ns, s.symbol AS symbol$values
FROM $run_times AS t, $run_rows AS r, $run_symbols AS s
WHERE r.id BETWEEN t.first_row AND t.first_row + 16777215 AND s.id = (r.id & 16777215)
  AND r.id = t.first_row + s.id
