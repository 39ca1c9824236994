name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  pack:
    needs: ci
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Check that the tag names this version
        run: |
          expected="v$(node -p 'require("./package.json").version')"
          if [ "$GITHUB_REF_NAME" != "$expected" ]; then
            echo "The tag is $GITHUB_REF_NAME, but package.json calls for $expected." >&2
            exit 1
          fi
      - uses: actions/download-artifact@v4
        with:
          pattern: addon-*
          merge-multiple: true
          path: binaries
      - run: node scripts/build/pack.mjs binaries release
      - name: Zip the folder for Windows
        working-directory: release
        run: |
          folder="dsh-rpc-agent-${GITHUB_REF_NAME#v}-win32-x64"
          zip --recurse-paths --quiet "$folder.zip" "$folder"
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: |
            release/*.zip
            release/*.tgz
            release/npm/*.tgz
          if-no-files-found: error
          overwrite: true

  # These two are apart from `pack`, so that no development dependency runs with the right to publish, and
  # apart from each other, so that the GitHub release is made even when npm refuses.
  github:
    needs: pack
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: release
      - name: Attach the tarball and the zip for Windows to a GitHub release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: node scripts/build/publish.mjs github release

  npm:
    needs: pack
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      # npm exchanges the identity of this workflow for a short-lived token, so no secret is stored.
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # Trusted publishing needs npm 11.5.1 or later, which comes with this Node.
      - uses: actions/setup-node@v4
        with:
          node-version: ">=24.5.0 <25"
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: release
      - name: Publish to npm
        env:
          NPM_CONFIG_PROVENANCE: "true"
        run: node scripts/build/publish.mjs npm release
