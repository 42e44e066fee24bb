# shellcheck shell=bash
# Sourced by the other scripts: moves to the repository's root and installs Debian packages.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck disable=SC2034
build_packages=(gcc libc6-dev make cmake pkg-config libjansson-dev libsqlite3-dev libcsv-dev
                libxxhash-dev zlib1g-dev libffi-dev opencl-c-headers ocl-icd-opencl-dev)

apt_as_root() {
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=120 "$@"
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ ^installed ]]
}

# Installs those of the named packages that are missing; does nothing, and asks for nothing, if none.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu; assuming the equivalents of: $*" >&2
        return
    fi
    local package missing=()
    for package; do is_installed "$package" || missing+=("$package"); done
    ((${#missing[@]} > 0)) || return 0
    echo "Installing ${missing[*]}" >&2
    # One unreachable repository should not stop packages that come from the others.
    apt_as_root update >&2 || true
    apt_as_root install --yes --no-install-recommends "${missing[@]}" >&2
}
