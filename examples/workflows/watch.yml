# One cycle a day. Start it by hand three times with "golden" ticked, to make the baseline.
name: Drifter watch
on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:
    inputs:
      golden: {type: boolean, description: Add this cycle to the golden baseline}
permissions:
  contents: read
concurrency:
  group: drifter-watch
  queue: max # or a cycle that waits would be dropped for the next

jobs:
  watch:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with: {submodules: true}
      - uses: actions/setup-python@v6
        with: {python-version: "3.15"}
      - run: npm install --global @anthropic-ai/claude-code && pip install ./tools/drifter
      - uses: actions/cache/restore@v5
        with: {path: .drifter/watch, key: "watch-${{ github.run_id }}", restore-keys: watch-}
      - run: drifter watch --yes --jobs 4 --markdown "$RUNNER_TEMP/watch.md" ${{ inputs.golden && '--golden' || '' }}
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          DRIFTER_KEY: ${{ secrets.DRIFTER_KEY }} # any random text, so that cycles stay comparable
      - if: always()
        run: cat "$RUNNER_TEMP/watch.md" >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/cache/save@v5
        with: {path: .drifter/watch, key: "watch-${{ github.run_id }}"}
