-- The ten best-ranked symbols at the latest time. These queries read the default formulas (fast,
-- slow and their rank r) from the view `results`, and need no extension.
SELECT time, symbol, r, close, round(100 * (fast / slow - 1), 2) AS lead_percent
FROM results
WHERE time_ns = (SELECT max(time_ns) FROM results) AND r IS NOT NULL
ORDER BY r, symbol
LIMIT 10;
