# Fails a pull request if the agent no longer does its jobs. Needs approved fixtures, and no server.
name: Drifter
on: pull_request
permissions:
  contents: read

jobs:
  drifter:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with: {submodules: true}
      - run: npm install --global @anthropic-ai/claude-code
      - id: drifter
        uses: ./tools/drifter # wherever you keep Drifter: a submodule here, or OWNER/REPOSITORY@COMMIT
        with:
          command: test
          args: --jobs 4 --budget 2000
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: drifter
          path: ${{ steps.drifter.outputs.reports }}
