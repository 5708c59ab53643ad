#!/bin/sh
# Installs mcpsel @VERSION@, with its man pages and completions. It changes no rc file.
#
#     sh install.sh [--prefix FOLDER] [--uninstall]
#
# The prefix is ~/.local unless you name another.
set -eu

fail() {
    echo "install.sh: $1" >&2
    exit 1
}

choose_archive() {
    case $(uname -s)-$(uname -m) in
    Linux-x86_64) target=x86_64-unknown-linux-gnu ;;
    Linux-aarch64 | Linux-arm64) target=aarch64-unknown-linux-gnu ;;
    Darwin-x86_64) target=x86_64-apple-darwin ;;
    Darwin-arm64) target=aarch64-apple-darwin ;;
    *) target=none ;;
    esac
    archive=mcpsel-$target.tar.gz
    checksum=$(echo '@CHECKSUMS@' | sed -n "s/  $archive\$//p")
    [ -n "$checksum" ] || fail "this release has no binary for $(uname -sm); build it with cargo"
}

# An archive beside this script is used as it is, which also serves a machine with no network.
fetch_archive() {
    address=@ADDRESS@
    if [ -f "$0" ] && [ -f "$(dirname "$0")/$archive" ]; then
        # On macOS, cp and tar would pass a browser's quarantine mark on to the binary, which is not notarised.
        cat "$(dirname "$0")/$archive" >"$scratch/$archive"
    elif [ -z "$address" ]; then
        fail "put $archive beside this script"
    elif command -v curl >/dev/null; then
        curl --fail --silent --show-error --location --output "$scratch/$archive" "$address/$archive" ||
            fail "cannot download $address/$archive"
    elif command -v wget >/dev/null; then
        wget -q -O "$scratch/$archive" "$address/$archive" || fail "cannot download $address/$archive"
    else
        fail "install curl or wget, or put $archive beside this script"
    fi
    if command -v sha256sum >/dev/null; then
        found=$(sha256sum <"$scratch/$archive")
    else
        found=$(shasum -a 256 <"$scratch/$archive")
    fi
    [ "${found%% *}" = "$checksum" ] || fail "$archive does not match this release's checksum, so nothing was installed"
}

# The file is renamed into place, so that an mcpsel which is running keeps its old one.
put() {
    if ! { mkdir -p "$(dirname "$prefix/$2")" && cp "$1" "$prefix/$2.new" && mv -f "$prefix/$2.new" "$prefix/$2"; }; then
        fail "cannot write $prefix/$2; choose another folder with --prefix"
    fi
}

remove_man_pages() {
    rm -f "$prefix/share/man/man1/mcpsel.1" "$prefix"/share/man/man1/mcpsel-*.1
}

install() {
    choose_archive
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    fetch_archive
    tar -xzf "$scratch/$archive" -C "$scratch"
    put "$scratch/mcpsel/mcpsel" bin/mcpsel
    put "$scratch/mcpsel/completions/mcpsel.bash" "$bash_completion"
    put "$scratch/mcpsel/completions/_mcpsel" "$zsh_completion"
    put "$scratch/mcpsel/completions/mcpsel.fish" "$fish_completion"
    remove_man_pages
    for page in "$scratch"/mcpsel/man/*.1; do
        put "$page" "share/man/man1/${page##*/}"
    done
    echo "Installed mcpsel @VERSION@ as $prefix/bin/mcpsel."
    case :$PATH: in
    *:"$prefix/bin":*) ;;
    *) echo "Add $prefix/bin to your PATH." ;;
    esac
    echo "Then run \`mcpsel init --help\`, which shows the line for your shell's rc file."
}

uninstall() {
    rm -f "$prefix/bin/mcpsel" "$prefix/$bash_completion" "$prefix/$zsh_completion" "$prefix/$fish_completion"
    remove_man_pages
    echo "Removed mcpsel from $prefix. Take the \`mcpsel init\` line out of your rc file."
}

# Nothing runs before the last line, so a download that was cut short does nothing.
main() {
    prefix=$HOME/.local
    action=install
    bash_completion=share/bash-completion/completions/mcpsel
    zsh_completion=share/zsh/site-functions/_mcpsel
    fish_completion=share/fish/vendor_completions.d/mcpsel.fish
    while [ $# -gt 0 ]; do
        case $1 in
        --prefix=*) prefix=${1#*=} ;;
        --prefix)
            prefix=${2-}
            [ $# -lt 2 ] || shift
            ;;
        --uninstall) action=uninstall ;;
        *) fail 'usage: sh install.sh [--prefix FOLDER] [--uninstall]' ;;
        esac
        shift
    done
    case $prefix in
    '') fail '--prefix needs a folder' ;;
    /*) prefix=${prefix%/} ;;
    \~ | \~/*) prefix=$HOME${prefix#?} ;;
    *) prefix=$PWD/${prefix%/} ;;
    esac
    if [ $action = install ]; then install; else uninstall; fi
}

main "$@"
