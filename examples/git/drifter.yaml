version: 1

servers:
  - name: git
    command: [mcp-server-git, --repository, repo]
    reset: [python, make_repo.py]

agent:
  mode: http
  command: [python, agent.py]

tasks:
  - id: last-commit
    prompt: Is the repository clean, and what was the last commit?
