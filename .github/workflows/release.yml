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
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Build a static binary
        if: runner.os == 'Linux'
        run: cp "$(scripts/build-static)" mcpsel
      - name: Build, against the system's libraries as macOS requires
        if: runner.os == 'macOS'
        run: cargo build --profile dist --locked && cp target/dist/mcpsel mcpsel
      - name: Check that the tag is the crate's version
        run: test "$(./mcpsel --version)" = "mcpsel ${GITHUB_REF_NAME#v}"
      - name: Install each package, and launch through it
        run: |
          python3 -m pip install --quiet uv pipx
          scripts/check-install mcpsel --packages-only
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: mcpsel

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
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

  # These run only in a repository whose variable PUBLISH is `true`. Each registry trusts this workflow in the environment
  # `release`, so no token is stored. They are separate jobs, so that one that has failed can be run again alone.
  pypi:
    needs: release
    if: vars.PUBLISH == 'true'
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      - run: gh release download "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --pattern '*.whl' --dir dist
        env:
          GH_TOKEN: ${{ github.token }}
      - uses: pypa/gh-action-pypi-publish@v1.14.2
        with:
          skip-existing: true

  npm:
    needs: release
    if: vars.PUBLISH == 'true'
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      # Trusted publishing needs npm 11.5.1, and Node 24 brings a later one.
      - uses: actions/setup-node@v7
        with:
          node-version: 24
          package-manager-cache: false
      - run: gh release download "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --pattern '*.tgz'
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Publish the binaries, and then the package that depends on them
        run: |
          version=${GITHUB_REF_NAME#v}
          for file in mcpsel-{darwin,linux}-*.tgz "mcpsel-$version.tgz"; do
            published=$(npm view "${file%"-$version.tgz"}@$version" version 2>/dev/null || true)
            [[ -n $published ]] || npm publish "./$file"
          done

  crates:
    needs: release
    if: vars.PUBLISH == 'true'
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v7
      - name: Add the address at which cargo binstall finds the archives
        run: grep -q '^repository = ' Cargo.toml || sed -i "/^license = /a repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\"" Cargo.toml
      - uses: rust-lang/crates-io-auth-action@v1
        id: auth
      - run: cargo publish --locked --allow-dirty
        env:
          CARGO_REGISTRY_TOKEN: ${{ steps.auth.outputs.token }}
