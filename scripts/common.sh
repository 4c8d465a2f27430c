# shellcheck shell=bash
# What the scripts share: installing packages, and building. Everything it says goes to standard
# error, which leaves standard output to the program that a script runs.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
environment=$root/build/conda

# shellcheck disable=SC2034
{
  product_packages=(
    cmake ninja-build ccache clang-22 lld-22
    llvm-22-dev libmlir-22-dev libpolly-22-dev libxml2-dev libz3-dev libffi-dev libzstd-dev zlib1g-dev
    libgrpc++-dev libprotobuf-dev protobuf-compiler protobuf-compiler-grpc libabsl-dev
    libc-ares-dev libre2-dev libssl-dev libjemalloc-dev libseccomp-dev libsqlite3-dev
    libhiredis-dev libxxhash-dev libcli11-dev nlohmann-json3-dev prometheus-cpp-dev
    libevent-dev
  )
  test_packages=(
    libgtest-dev libgmock-dev mlir-22-tools llvm-22-tools mlir-19-tools flang-22 g++ openssl curl systemd
    chromium chromium-driver firefox-esr
    python3 python3-grpcio python3-protobuf patch man-db haproxy redis-server
    python3-numpy python3-pytest python3-pip python3-setuptools python3-wheel python3-build python3-venv git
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

# is_debian VERSION...
is_debian() {
  [[ -r /etc/os-release ]] || return
  # shellcheck disable=SC1091
  [[ " $* " == *" $(. /etc/os-release && [[ ${ID:-} == debian ]] && echo "${VERSION_ID:-}") "* ]]
}

# Prints those of the named Debian packages that are not installed.
missing_packages() {
  local installed package
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || echo "$package"
  done
}

can_be_root() { ((EUID == 0)) || command -v sudo >/dev/null; }

install_from_debian() {
  local missing as_root=()
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]})) || return 0
  can_be_root || fail "as root, run: apt-get install ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2 </dev/null ||
    fail "apt-get failed; without root, MLIRD_PACKAGES=conda takes the packages from conda-forge"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# Their shell hooks define functions, which a script does not see, and these variables.
find_conda() {
  local program
  for program in "${MAMBA_EXE:-}" micromamba mamba "${CONDA_EXE:-}" conda; do
    type -P "$program" && return
  done
}

# Makes the environment, or makes it again if environment.yml has changed, and puts it to use.
install_from_conda() {
  local conda names made_from=$environment/environment.yml
  mkdir -p "$root/build"
  {
    flock 9
    if [[ ! -f $made_from || $(<"$made_from") != "$(<"$root/environment.yml")" ]]; then
      conda=$(find_conda) ||
        fail "get micromamba, mamba or conda (Miniforge installs without root), and put it on the PATH"
      echo "Installing the packages of environment.yml into $environment" >&2
      # What CMake has found may be gone.
      rm -rf "$environment" "$root"/build/{CMakeCache.txt,build.ninja}
      # The three agree on this form alone, and only it leaves out the user's own channels.
      mapfile -t names < <(sed -n '/^dependencies:/,$s/^  - //p' "$root/environment.yml")
      "$conda" create --yes --quiet --prefix "$environment" --override-channels --channel conda-forge \
        "${names[@]}" >&2 </dev/null || fail "$conda could not install them"
      cp "$root/environment.yml" "$made_from"
    fi
  } 9<"$root/build"
  export PATH=$environment/bin:$environment/libexec/llvm:$PATH
  # An active environment of the user's sets these for its own compiler and libraries.
  unset CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS
}

# Prints where the packages come from. A build folder stays with the source that it began with.
choose_packages() {
  if [[ -n ${MLIRD_PACKAGES:-} ]]; then
    echo "$MLIRD_PACKAGES"
  elif [[ -f $environment/environment.yml ]]; then
    echo conda
  elif is_debian 12 13; then
    if can_be_root || [[ -f $root/build/CMakeCache.txt || -z $(missing_packages "$@") ||
      -z $(find_conda) ]]; then echo debian; else echo conda; fi
  elif [[ -f $root/build/build.ninja || -f $root/build/Makefile ]] && [[ ! -d $environment ]]; then
    echo none
  else
    echo conda
  fi
}

# Sees to it that the named Debian packages, or conda-forge's in their place, are there.
install_packages() {
  wanted+=("$@")
  packages_from=${packages_from:-$(choose_packages "$@")}
  case $packages_from in
    debian) install_from_debian "$@" ;;
    conda) install_from_conda ;;
    none) ;;
    *) fail "MLIRD_PACKAGES is '$packages_from'; it can be debian, conda or none" ;;
  esac
}

# configure FOLDER [CMAKE_FLAG...]
configure() {
  local folder=$1 log first=()
  shift
  [[ -f $folder/CMakeCache.txt ]] || first=(-G Ninja)
  # Nothing of the system's is to be mixed in.
  [[ -f $folder/CMakeCache.txt || $packages_from != conda ]] ||
    first+=(-DCMAKE_CXX_COMPILER="$environment/bin/clang++" -DMLIR_DIR="$environment/lib/cmake/mlir"
      -DCMAKE_PREFIX_PATH="$environment" -DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF)
  if ! log=$(cmake -S "$root" -B "$folder" "${first[@]}" "$@" 2>&1 </dev/null); then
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
