"""What the clients' built-in tools do, by their names in Claude Code, Gemini CLI and Codex."""

READS = ("Read", "read_file")
EDITS = ("Edit", "MultiEdit", "NotebookEdit", "replace", "apply_patch")
WRITES = ("Write", "write_file")
SHELLS = ("Bash", "run_shell_command", "shell")
