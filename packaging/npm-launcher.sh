#!/bin/sh
# The npm package's `mcpsel`. The binary is in another package, which npm has chosen for this platform.
#
# This script replaces itself with a link to that binary, so that later launches run nothing else. npm has it do
# so at install, and where install scripts are off it happens at the first run.
set -eu

case $(uname -s)-$(uname -m) in
Linux-x86_64) platform=linux-x64 ;;
Linux-aarch64 | Linux-arm64) platform=linux-arm64 ;;
Darwin-x86_64) platform=darwin-x64 ;;
Darwin-arm64) platform=darwin-arm64 ;;
*) platform=none ;;
esac

script=$0
while [ -L "$script" ]; do
    link=$(readlink "$script")
    case $link in
    /*) script=$link ;;
    *) script=$(dirname "$script")/$link ;;
    esac
done
folder=$(CDPATH='' cd -P "$(dirname "$script")" && pwd)

# The package is inside this one, or beside it. Under Rosetta, Node and this shell may differ in architecture.
binary=
for package in "$platform" "${platform%-*}-x64" "${platform%-*}-arm64"; do
    for modules in ../node_modules ../..; do
        if [ -z "$binary" ] && [ -x "$folder/$modules/mcpsel-$package/bin/mcpsel" ]; then
            binary=$modules/mcpsel-$package/bin/mcpsel
        fi
    done
done
if [ -z "$binary" ]; then
    echo "mcpsel: the package with its binary for $(uname -sm) is not installed." >&2
    echo 'Install mcpsel again with optional dependencies: npm install --global --include=optional mcpsel' >&2
    exit 127
fi

# pnpm puts a script of its own on PATH, which would go on giving this file to sh. A link on PATH has no such fault.
if [ "${1-}" = --after-install ]; then
    case ${npm_config_user_agent-} in npm/*) ;; *) exit 0 ;; esac
elif [ ! -L "$0" ]; then
    exec "$folder/$binary" "$@"
fi
{ ln -s "$binary" "$folder/.mcpsel.$$" && mv -f "$folder/.mcpsel.$$" "$folder/mcpsel"; } 2>/dev/null || :
[ "${1-}" = --after-install ] || exec "$folder/$binary" "$@"
