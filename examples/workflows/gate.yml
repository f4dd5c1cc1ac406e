# Fails a pull request if the agent does not survive the default changes. Needs approved fixtures, and no server.
name: Drifter
on: pull_request
permissions:
  contents: read

jobs:
  drifter:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: npm install --global @anthropic-ai/claude-code
      - id: drifter
        uses: ./tools/drifter # wherever you keep Drifter: a submodule here, or OWNER/REPOSITORY@COMMIT
        with:
          args: --jobs 4 --budget 2000
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: drifter
          path: ${{ steps.drifter.outputs.reports }}
