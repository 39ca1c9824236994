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
            release/platforms/*.tgz
          if-no-files-found: error

  # Apart from `pack`, so that no development dependency runs with the right to publish.
  publish:
    needs: pack
    runs-on: ubuntu-24.04
    permissions:
      # For the GitHub release.
      contents: write
      # npm exchanges the identity of this workflow for a short-lived token, so no secret is stored.
      id-token: write
    steps:
      # Trusted publishing needs npm 11.5.1 or later, which comes with this Node.
      - uses: actions/setup-node@v4
        with:
          node-version: ">=24.5.0 <25"
      - uses: actions/download-artifact@v4
        with:
          name: release
      # The main package goes last, so that nobody can install it before its binary exists.
      - name: Publish to npm
        run: |
          if [[ "$GITHUB_REF_NAME" == *-* ]]; then channel=next; else channel=latest; fi
          for tarball in ./platforms/*.tgz ./*.tgz; do
            npm publish "$tarball" --provenance --access public --tag "$channel"
          done
      - name: Attach the folder for Windows to a GitHub release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$GITHUB_REF_NAME" ./*.zip --verify-tag --generate-notes --prerelease="$PRERELEASE"
