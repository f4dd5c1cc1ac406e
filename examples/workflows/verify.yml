# For a server's author: fails a pull request that breaks a recorded result. Needs no model and no key.
name: Drifter verify
on: pull_request
permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with: {submodules: true}
      - run: npm ci && npm run build # whatever the server's `command` in drifter.yaml needs
      - uses: ./tools/drifter
        with:
          command: verify
