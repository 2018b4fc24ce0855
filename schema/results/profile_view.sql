SELECT p.symbol AS symbol, p.time AS time, p.time_ns AS time_ns,
       b.price AS price, b.ticks AS ticks, b.volume AS volume
FROM $run_profiles AS p CROSS JOIN $run_bins AS b
WHERE b.id BETWEEN p.first_bin AND p.last_bin
