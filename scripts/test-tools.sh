#!/usr/bin/env bash
# Installs the programs that the tests run, inside the checkout and without root. `scripts/test` and `.ci/run`
# source this file from the checkout's root.

# conda's folder comes last, so that it adds only what the machine lacks.
PATH=$PWD/target/tools:$PATH:$PWD/target/conda-tools/bin

# Takes `NAME==VERSION` words. Only those programs go on PATH, so that `python3` stays the machine's own.
install_from_pypi() {
    local package
    [[ -x target/python-tools/bin/pip ]] || python3 -m venv --clear target/python-tools || return
    target/python-tools/bin/pip install --quiet --disable-pip-version-check "$@" || return
    mkdir -p target/tools
    for package in "$@"; do
        ln -sf "$PWD/target/python-tools/bin/${package%%==*}" target/tools
    done
}

# Takes `PROGRAM:PACKAGE` words, and installs the packages of the programs that are missing.
install_from_conda() {
    local missing=() need verb=create
    for need in "$@"; do
        command -v "${need%%:*}" >/dev/null || missing+=("${need#*:}")
    done
    [[ ${#missing[@]} -gt 0 ]] || return 0
    command -v micromamba >/dev/null || { echo "install micromamba, which fetches ${missing[*]}" >&2; return 1; }
    [[ ! -d target/conda-tools/conda-meta ]] || verb=install
    micromamba "$verb" --quiet --yes --prefix "$PWD/target/conda-tools" --override-channels --channel conda-forge "${missing[@]}"
}

install_from_npm() {
    command -v npm >/dev/null || { echo "install npm, which fetches the agents and servers" >&2; return 1; }
    # npm writes that file last, and `npm ls` fails if a package is not at its pinned version.
    if [[ tests/tools/node_modules/.package-lock.json -nt tests/tools/package-lock.json ]]; then
        npm ls --prefix tests/tools >/dev/null 2>&1 && return
    fi
    npm ci --prefix tests/tools --no-audit --no-fund --loglevel=error
}

# It tries every source, and fails if any of them did.
install_test_tools() {
    local status=0
    install_from_conda zsh:zsh fish:fish nu:nushell=0.111.0 pwsh:powershell=7.6.6 npm:nodejs=22 || status=1
    install_from_pypi uv==0.14.0 && ln -sf "$PWD/target/python-tools/bin/uvx" target/tools || status=1
    install_from_pypi mcp-server-fetch==2026.10.24 mcp-server-git==2026.10.19 mcp-server-time==2026.10.19 || status=1
    install_from_npm || status=1
    return "$status"
}
