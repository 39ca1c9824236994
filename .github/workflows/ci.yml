name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # The whole suite needs Linux, with bash and bubblewrap.
  suite:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # `npm test` installs actionlint with it.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Let bubblewrap create user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm test

  platform:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: win32-x64, runner: windows-2022 }
          - { platform: linux-x64, runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: darwin-x64, runner: macos-15-intel }
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      ADDON: dsh-rpc-agent.${{ matrix.platform }}.node
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Let bubblewrap create user namespaces
        if: runner.os == 'Linux'
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Ask with a check, read the diff, apply and undo
        run: npm test -- main-job
      - run: npm test -- install.test
      - run: cargo test --locked --lib
      - name: Check that Windows PowerShell 5.1 can parse install.ps1
        if: runner.os == 'Windows'
        shell: powershell
        run: $null = [scriptblock]::Create((Get-Content -Raw windows/install.ps1))

      - name: Build the release binary
        if: runner.os != 'Linux'
        run: npm run build
      - name: Build the release binary for glibc 2.28
        if: runner.os == 'Linux'
        env:
          TARGET: ${{ matrix.target }}
        run: |
          pip install ziglang==0.17.1 cargo-zigbuild==0.24.1
          npx napi build --release --binary-only --cross-compile --target "$TARGET.2.28" --output-dir target/napi -- --locked
          cp target/napi/dsh-rpc-agent.node "$ADDON"

      - name: Install the release binary in the real host
        run: |
          cp "$ADDON" .host/debug/
          node --test __test__/install/main-job.test.mjs __test__/install/install.test.mjs
      - uses: actions/upload-artifact@v4
        with:
          name: addon-${{ matrix.platform }}
          path: ${{ env.ADDON }}
          if-no-files-found: error
          overwrite: true
