-- scripts and long commands that were written again in another session
SELECT tool, id AS command, count(*) AS times, count(DISTINCT session) AS sessions, session, max(time) AS time
FROM calls
WHERE rewrite IS NOT NULL
GROUP BY rewrite
HAVING sessions > 1
ORDER BY times DESC
