# The real-host tests on the DSH that npm users get. A failure here is a warning, and blocks no release.
name: Newer hosts

on:
  schedule:
    - cron: "17 3 * * 1,4"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  suite:
    strategy:
      fail-fast: false
      matrix:
        tag: [latest, next, alpha]
    name: DSH ${{ matrix.tag }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Let bubblewrap create user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # Outside the checkout and off PATH, so that only DSH_BIN leads to it.
      - name: Install DSH
        timeout-minutes: 20
        env:
          TAG: ${{ matrix.tag }}
        run: npm install --global --prefix "$RUNNER_TEMP/dsh" --no-audit --no-fund "@deepseek-ai/dsh@$TAG"
      - name: Ask with a check, read the diff, apply and undo
        run: npm test -- main-job
        env:
          DSH_BIN: ${{ runner.temp }}/dsh/bin/dsh
      # Every test file's name holds a slash. Naming them leaves out the linters and Rust tests, which use no host.
      - name: Run every real-host test
        if: ${{ !cancelled() }}
        run: npm test -- /
        env:
          DSH_BIN: ${{ runner.temp }}/dsh/bin/dsh
