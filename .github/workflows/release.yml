name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup target add "$TARGET"
      - name: Build a static binary
        if: runner.os == 'Linux'
        run: scripts/build-static
      - name: Build, against the system's libraries as macOS requires
        if: runner.os == 'macOS'
        run: cargo build --release --locked --target "$TARGET"
      - name: Pack
        run: |
          mkdir mcpsel
          cp -r "target/$TARGET/release/mcpsel" completions docs README.md LICENSE mcpsel/
          tar -czf "mcpsel-$TARGET.tar.gz" mcpsel
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: mcpsel-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum mcpsel-*.tar.gz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes mcpsel-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
