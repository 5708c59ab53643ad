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
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-latest, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Build a static binary
        if: runner.os == 'Linux'
        run: cp "$(scripts/build-static)" mcpsel
      - name: Build, against the system's libraries as macOS requires
        if: runner.os == 'macOS'
        run: cargo build --release --locked && cp target/release/mcpsel mcpsel
      - name: Check that the tag is the crate's version
        run: test "$(./mcpsel --version)" = "mcpsel ${GITHUB_REF_NAME#v}"
      - name: Install each package, and launch through it
        run: |
          python3 -m pip install --quiet uv pipx
          scripts/check-install mcpsel --packages-only
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: mcpsel

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: target/binaries
      - name: Make the packages
        run: |
          binaries=()
          for folder in target/binaries/*; do
            chmod +x "$folder/mcpsel"
            binaries+=("${folder##*/}=$folder/mcpsel")
          done
          scripts/package target/packages "${binaries[@]}" --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          ruby -c target/packages/mcpsel.rb
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes target/packages/*
        env:
          GH_TOKEN: ${{ github.token }}

  # This runs only in a repository whose variable PUBLISH is `true`, and which has the three tokens.
  registries:
    needs: release
    if: vars.PUBLISH == 'true'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: gh release download "$GITHUB_REF_NAME" --dir target/packages
        env:
          GH_TOKEN: ${{ github.token }}
      - name: PyPI
        run: pipx run uv publish target/packages/*.whl
        env:
          UV_PUBLISH_TOKEN: ${{ secrets.PYPI_TOKEN }}
      - name: npm, the binaries before the package that depends on them
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NODE_AUTH_TOKEN"
          for package in ./target/packages/mcpsel-{darwin,linux}-*.tgz ./target/packages/mcpsel-[0-9]*.tgz; do
            npm publish "$package"
          done
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
      - name: crates.io, with the address at which cargo binstall finds the archives
        run: |
          grep -q '^repository = ' Cargo.toml || sed -i "/^license = /a repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\"" Cargo.toml
          cargo publish --locked --allow-dirty
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
