name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  publish:
    needs: ci
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      id-token: write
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
      # The main package goes last, so that nobody can install it before its binary exists.
      - name: Publish
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry="$(npm config get registry)"
          npm config set "${registry#https:}:_authToken" "$NODE_AUTH_TOKEN"
          if [[ "$GITHUB_REF_NAME" == *-* ]]; then channel=next; else channel=latest; fi
          for tarball in ./release/platforms/*.tgz ./release/*.tgz; do
            npm publish "$tarball" --provenance --access public --tag "$channel"
          done
