# shellcheck shell=bash
# What the scripts share: installing packages, and building. Everything it says goes to standard
# error, which leaves standard output to the program that a script runs.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)

# shellcheck disable=SC2034
{
  product_packages=(
    cmake ninja-build ccache clang-22 lld-22
    llvm-22-dev libmlir-22-dev libpolly-22-dev libxml2-dev libz3-dev libffi-dev libzstd-dev zlib1g-dev
    libgrpc++-dev libprotobuf-dev protobuf-compiler protobuf-compiler-grpc libabsl-dev
    libc-ares-dev libre2-dev libssl-dev libjemalloc-dev libseccomp-dev libsqlite3-dev
    libhiredis-dev libxxhash-dev libcli11-dev libdtl-dev nlohmann-json3-dev prometheus-cpp-dev
    libevent-dev
  )
  test_packages=(
    libgtest-dev libgmock-dev mlir-22-tools llvm-22-tools mlir-19-tools flang-22 g++ openssl curl chromium systemd
    python3 python3-grpcio python3-protobuf patch man-db haproxy redis-server
  )
  packaging_packages=(dpkg-dev file)
  sanitizer_packages=(libclang-rt-22-dev)
  lint_packages=(
    git clang-format-22 clang-tidy-22 shellcheck flake8 mypy python3-typeshed eslint node-typescript
  )
}

fail() {
  echo "$0: error: $*" >&2
  exit 5
}

is_debian_12() {
  # shellcheck disable=SC1091
  [[ -r /etc/os-release && $(. /etc/os-release && echo "$ID ${VERSION_ID:-}") == "debian 12" ]]
}

# Installs those of the named Debian packages that are missing. On another system it installs
# nothing, and the build names what it does not find.
install_packages() {
  wanted+=("$@")
  is_debian_12 || return 0
  local installed missing=() package as_root=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    [[ $installed$'\n' == *"installed $package"$'\n'* &&
      $installed$'\n' != *"-installed $package"$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2 </dev/null
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# configure FOLDER [CMAKE_FLAG...]
configure() {
  local folder=$1 log generator=()
  shift
  [[ -f $folder/CMakeCache.txt ]] || generator=(-G Ninja)
  if ! log=$(cmake -S "$root" -B "$folder" "${generator[@]}" "$@" 2>&1 </dev/null); then
    echo "$log" >&2
    fail "something is missing; by their Debian names, mlird needs: ${wanted[*]}"
  fi
}

# build FOLDER TARGET...
# It is silent where there is nothing to do.
build() {
  local folder=$1
  shift
  flock "$folder" cmake --build "$folder" -j "$(nproc)" --target "$@" </dev/null 2>&1 |
    sed -u '/Re-checking globbed directories/d; /^ninja: no work to do/d; /Built target /d' >&2 ||
    fail "the build failed"
}
