-- what each session touched, newest first
SELECT session, started, project, branches, edited AS "files edited", used AS "skills and agents",
    pulls AS "pull requests"
FROM (
    SELECT session, datetime(min(time), 'unixepoch') AS started, max(project) AS project,
        group_concat(DISTINCT nullif(branch, '')) AS branches
    FROM responses GROUP BY session
)
LEFT JOIN (
    SELECT session, count(DISTINCT CASE WHEN act IS NOT 'read' THEN target END) AS edited,
        group_concat(DISTINCT detail) AS used
    FROM calls GROUP BY session
) USING (session)
LEFT JOIN (SELECT session, sum(kind = 'pull request') AS pulls FROM events GROUP BY session) USING (session)
ORDER BY started DESC
