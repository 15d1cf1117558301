# Sourced by other scripts. Installs programs from conda-forge into a cache.

cache_directory="${XDG_CACHE_HOME:-$HOME/.cache}/retry-ci"

# install_from_conda_forge NAME PACKAGES: installs PACKAGES into the cache subdirectory NAME, unless it exists.
install_from_conda_forge() {
    local prefix="$cache_directory/$1"
    shift
    if [ ! -e "$prefix/installed" ]; then
        micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@"
        touch "$prefix/installed"
    fi
}

# require_program PROGRAM PACKAGE: installs PACKAGE and adds it to PATH, unless PROGRAM is on PATH.
require_program() {
    if ! command -v "$1" >/dev/null; then
        install_from_conda_forge "$1" "$2"
        PATH="$cache_directory/$1/bin:$PATH"
    fi
}
