-- failed tool calls, grouped by their cause
SELECT id AS error, server, tool, count(*) AS times, count(DISTINCT session) AS sessions, session, max(time) AS time
FROM calls
WHERE state = 'error'
GROUP BY server, tool, cause
ORDER BY times DESC
