# shellcheck shell=bash
# The set-up that the scripts share. Sourcing it moves to the root of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# Tools and results that every checkout can reuse. Safe to delete.
export TALWEG_DEV_CACHE=${TALWEG_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/talweg-dev}

say() { echo "==> $*" >&2; }

# packages_of GROUP... prints the packages of those groups.
packages_of() {
  local group
  for group; do sed -n "s/^$group //p" scripts/packages.txt; done | sort -u
}

# install_packages GROUP... installs what is missing from those groups.
install_packages() {
  local package missing=() sudo=()
  if ! command -v apt-get >/dev/null; then
    say "This system has no apt-get. If the next step fails, install its equivalents of:"
    packages_of "$@" | sed 's/^/      /' >&2
    return
  fi
  for package in $(packages_of "$@"); do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
      grep -qx installed || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  ((EUID == 0)) || sudo=(sudo)
  say "Installing with ${sudo[*]:+sudo }apt-get: ${missing[*]}"
  # One unreachable source fails the update, though the others may hold all that is needed.
  "${sudo[@]}" apt-get update -qq || true
  if ! "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}"; then
    say "Install these packages, then run this again: ${missing[*]}"
    return 1
  fi
}

# provide_python_tools REQUIREMENTS puts an environment with those packages first on the PATH.
provide_python_tools() {
  local venv
  venv=$TALWEG_DEV_CACHE/$(basename "$1" -requirements.txt)-$(sha256sum <"$1" | cut -c-12)
  if [[ ! -e $venv/complete ]]; then
    say "Installing $1 into $venv"
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --requirement "$1" >&2
    touch "$venv/complete"
  fi
  export VIRTUAL_ENV=$venv PATH=$venv/bin:$PATH
}
