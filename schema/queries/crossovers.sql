-- The latest twenty bars on which a symbol's fast average crossed its slow one.
SELECT time, symbol, CASE WHEN above THEN 'up' ELSE 'down' END AS direction, close
FROM (
    SELECT time, time_ns, symbol, close, fast > slow AS above,
           lag(fast > slow) OVER (PARTITION BY symbol ORDER BY time_ns) AS was_above
    FROM results
)
WHERE above <> was_above
ORDER BY time_ns DESC, symbol
LIMIT 20;
