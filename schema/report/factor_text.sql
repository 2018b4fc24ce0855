-- What the terminal shows of a factor.

-- table: a row for each horizon
SELECT horizon, times, ic_mean AS "IC#4", ic_std AS "IC std#4", ic_t AS "t#2",
    spread AS "top - bottom%3", top_turnover AS "top turnover%1",
    autocorrelation AS "autocorrelation#3"
FROM "$name" ORDER BY horizon;
