name: Drifter
description: Fail if an agent no longer does its recorded jobs, or a server no longer gives its recorded results.
inputs:
  command:
    description: "`test`, `verify` or `run`."
    default: run
  args:
    description: More arguments for the command, quoted as in a shell, such as `--against "npx -y my-server"`.
    default: ""
  working-directory:
    description: The folder that holds drifter.yaml.
    default: .
outputs:
  reports:
    description: A folder with result.json, junit.xml, report.md and report.html.
    value: ${{ steps.run.outputs.reports }}
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with: {python-version: "3.15", update-environment: false}  # the agent keeps the job's own Python
    - run: pipx install --force --python "$PYTHON" "$GITHUB_ACTION_PATH"
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COMMAND: ${{ inputs.command }}
        ARGS: ${{ inputs.args }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/drifter.XXXXXX")
        echo "reports=$reports" >> "$GITHUB_OUTPUT"
        args=()
        xargs printf '%s\n' <<< "$ARGS" > "$RUNNER_TEMP/drifter-args"
        while IFS= read -r word; do if [ -n "$word" ]; then args+=("$word"); fi; done < "$RUNNER_TEMP/drifter-args"
        status=0
        drifter "$COMMAND" --yes --json --junit "$reports/junit.xml" --markdown "$reports/report.md" \
          --html "$reports/report.html" "${args[@]}" > "$reports/result.json" || status=$?
        if [ -f "$reports/report.md" ]; then cat "$reports/report.md" >> "$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
