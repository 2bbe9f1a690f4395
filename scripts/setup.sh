# shellcheck shell=bash
# Installing the dependencies and building. The caller sets `root` to the top of the repository.

: "${root:?}"
prefix=$root/.env
cache=$root/.cache
micromamba_release=https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0

# nproc obeys OpenMP's variables, which are meant for training. The limit spares a login node.
cores=$(OMP_NUM_THREADS='' OMP_THREAD_LIMIT='' nproc)
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$((cores < 16 ? cores : 16))}

say() { echo "run: $*" >&2; }

fail() {
  say "$@"
  exit 1
}

# conda-forge's compiler and MPI wrappers put their own location on command lines without quotes.
if [[ $root == *[[:space:]:\;,%\$\#\'\"\\]* ]]; then
  fail "the compilers cannot be installed in '$root'." \
    "Move the folder to a path without spaces, quotes or any of : ; , % \$ # \\"
fi

use_environment() { export PATH=$root/build/bin:$prefix/bin:$PATH; }

use_toolchain() {
  use_environment
  export CC=$prefix/bin/gcc CXX=$prefix/bin/g++ CMAKE_PREFIX_PATH=$prefix
  # Flags and search paths meant for another toolchain would mix its libraries into ours.
  unset CFLAGS CXXFLAGS LDFLAGS CPATH CPLUS_INCLUDE_PATH LIBRARY_PATH HDF5_ROOT MPI_HOME MPI_ROOT
}

# locked COMMAND...: one process at a time, with standard input and output left to the user's job.
locked() {
  mkdir -p "$cache"
  (
    flock 9
    "$@"
  ) 9>"$cache/lock" </dev/null >&2
}

download_micromamba() {
  local url='' sum=''
  case $(uname -sm) in
    'Linux x86_64')
      url=$micromamba_release/micromamba-linux-64
      sum=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3
      ;;
    'Linux aarch64')
      url=$micromamba_release/micromamba-linux-aarch64
      sum=9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7
      ;;
  esac
  url=${DEEPWELL_MICROMAMBA_URL:-$url}
  sum=${DEEPWELL_MICROMAMBA_SHA256:-$sum}
  if [[ -z $url || -z $sum ]]; then
    fail "no micromamba is pinned for $(uname -sm). Put micromamba, mamba or conda on PATH."
  fi

  local partial=$cache/micromamba.partial found
  say "downloading $url"
  if ! curl --fail --location --silent --show-error --retry 3 --output "$partial" "$url"; then
    rm -f "$partial"
    fail "could not download micromamba with curl. Put micromamba, mamba or conda on PATH."
  fi
  found=$(sha256sum <"$partial")
  found=${found%% *}
  if [[ $found != "${sum,,}" ]]; then
    rm "$partial"
    fail "refusing $url: its SHA-256 is $found, not $sum"
  fi
  chmod +x "$partial"
  mv "$partial" "$cache/micromamba"
}

# is_stamped FOLDER TEXT, stamp FOLDER TEXT: a record of what a folder was made from.
is_stamped() { [[ -f $1/.stamp && $(<"$1/.stamp") == "$2" ]]; }
stamp() { echo "$2" >"$1/.stamp"; }

# install_environment FILE FOLDER
install_environment() {
  local file=$1 folder=$2 recipe installer packages
  recipe="$folder $(<"$file")" # An environment does not survive being moved.
  if is_stamped "$folder" "$recipe"; then return; fi
  if [[ -f $folder ]]; then fail "$folder is a file, and the environment needs its name."; fi

  if ! installer=$(type -P micromamba || type -P mamba || type -P conda); then
    installer=$cache/micromamba
    [[ -x $installer ]] || download_micromamba
  fi
  say "installing the packages of $file into $folder"
  rm -f "$folder/.stamp" # First, in case the removal is interrupted.
  rm -rf "$folder"
  # The installers disagree about `env create`: conda 26 takes "nodefaults" for a channel to fetch.
  mapfile -t packages < <(sed -nE '/^dependencies:/,$ s/^ *- ([^ ]+).*/\1/p' "$file")
  "$installer" create --yes --prefix "$folder" --override-channels --channel conda-forge \
    "${packages[@]}" ||
    fail "$installer could not install the packages of $file"
  stamp "$folder" "$recipe"
}

# prepare FOLDER: makes the environment current, and leaves in FOLDER only what it built.
prepare() {
  local folder=$1 recipe
  if [[ -e $folder/CMakeCache.txt && ! -e $folder/.stamp ]]; then
    fail "$folder holds a build that ./run did not configure. Rename or remove it."
  fi
  install_environment "$root/environment.yml" "$prefix"
  use_toolchain

  # Packages keep their own file times, so Ninja would not notice new headers or a new compiler.
  recipe=$(<"$prefix/.stamp")
  if ! is_stamped "$folder" "$recipe"; then
    if [[ -e $folder/.stamp ]]; then rm -rf "$folder"; fi
    mkdir -p "$folder"
    stamp "$folder" "$recipe"
  fi
}

# configure FOLDER [CMAKE ARGUMENT...]
configure() {
  prepare "$1"
  cmake -S "$root" -B "$1" -G Ninja --log-level=WARNING -DCMAKE_PREFIX_PATH="$prefix" \
    -DCMAKE_C_COMPILER="$prefix/bin/gcc" -DCMAKE_CXX_COMPILER="$prefix/bin/g++" \
    -DCMAKE_UNITY_BUILD=ON "${@:2}"
}

# build FOLDER TARGET...: silent if there is nothing to do.
build() {
  prepare "$1"
  [[ -f $1/build.ninja ]] || configure "$1" -DCMAKE_BUILD_TYPE=Release
  if [[ $(ninja -n -C "$1" "${@:2}" 2>&1) != *'no work to do'* ]]; then
    ninja -j "$jobs" -C "$1" "${@:2}"
  fi
}
