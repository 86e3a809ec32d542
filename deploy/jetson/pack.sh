#!/usr/bin/env bash
# Gathers all that install.sh needs on a board with no internet. Run it on any Linux with one.
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: pack.sh 6|7 DIR [--no-broker] [--arch aarch64|x86_64]

  6|7          The board's JetPack
  DIR          A new folder, to be copied to the board
  --no-broker  Leave out Mosquitto's packages, which take apt and Ubuntu's keyring to fetch

PYTHON names an interpreter that has cropscout, pip and uv. MIRROR, SUITE and KEYRING override
where Mosquitto comes from.
TEXT
}
fail() { printf 'error: %s\n' "$*" >&2; exit 2; }

here=$(dirname "$(realpath "$0")")
checkout=$here/../..
python=${PYTHON:-$checkout/.venv/bin/python}
case ${1:-} in
  6) version=3.10 glibc=35 suite=jammy ;;
  7) version=3.12 glibc=39 suite=noble ;;
  -h | --help) usage; exit ;;
  *) fail "Give the board's JetPack, 6 or 7, and a folder. See --help." ;;
esac
[[ ${2:-} && ! -e $2 ]] || fail "Name a folder that does not exist yet."
constraints=$here/constraints-jetpack$1.txt out=$(realpath -m "$2") arch=aarch64 broker=yes
shift 2
while (($#)); do
  case $1 in
    --no-broker) broker='' ;;
    --arch) arch=${2:?--arch needs a value}; shift ;;
    *) fail "Unknown option $1. See --help." ;;
  esac
  shift
done
"$python" -c 'import edge, pip, uv' 2>/dev/null ||
  fail "$python lacks cropscout, pip or uv. Use \`make jetson-pack\`, or set PYTHON."
keyring=${KEYRING:-/usr/share/keyrings/ubuntu-archive-keyring.gpg}
[[ -z $broker || -f $keyring ]] ||
  fail "$keyring is missing. Install ubuntu-keyring, or give --no-broker."

mkdir -p "$(dirname "$out")"
work=$(mktemp -d "$out.XXXXXX")
trap 'rm -rf "$work"' EXIT
pack=$work/pack
mkdir -p "$pack/wheels" "$work/source"

pack_wheels() {
  tar -cC "$checkout" --exclude __pycache__ pyproject.toml README.md LICENSE edge export |
    tar -xC "$work/source"
  "$python" -m uv build --quiet --wheel --python "$python" --out-dir "$work/dist" "$work/source"
  mv "$work"/dist/*.whl "$pack/wheels"
  # pip would read requirements' markers for this computer. uv reads them for the board.
  { grep '^cuda-' "$constraints"; printf '%s\n' pip opencv-python-headless; } |
    "$python" -m uv pip compile --quiet "$checkout/pyproject.toml" - --constraints "$constraints" \
      --python "$python" --python-version "$version" --python-platform "$arch-manylinux_2_$glibc" \
      --only-binary :all: --no-header --no-annotate >"$pack/versions.txt"
  local platforms=(--platform "manylinux2014_$arch") minor
  for minor in $(seq 5 "$glibc"); do platforms+=(--platform "manylinux_2_${minor}_$arch"); done
  "$python" -m pip download --quiet --no-deps --only-binary :all: --python-version "$version" \
    "${platforms[@]}" --requirement "$pack/versions.txt" --dest "$pack/wheels"
}

# Mosquitto and all it depends on, as first released, so that any later board is new enough.
# The installer takes only those that the board lacks.
pack_broker() {
  local apt=$work/apt debian=${arch/aarch64/arm64}
  debian=${debian/x86_64/amd64}
  mkdir -p "$apt"/{lists,archives}/partial "$apt/none" "$pack/debs"
  touch "$apt/status"
  echo "deb [signed-by=$keyring] ${MIRROR:-http://ports.ubuntu.com/ubuntu-ports}" \
    "${SUITE:-$suite main universe}" >"$apt/sources.list"
  local options=(
    -qq -o "APT::Architecture=$debian" -o "APT::Architectures=$debian" -o Debug::NoLocking=true
    -o "APT::Sandbox::User=$(id -un)" -o "Dir::State=$apt" -o "Dir::State::Status=$apt/status"
    -o "Dir::Cache=$apt" -o "Dir::Etc::SourceList=$apt/sources.list"
    -o "Dir::Etc::SourceParts=$apt/none" -o "Dir::Etc::PreferencesParts=$apt/none"
  )
  apt-get "${options[@]}" update
  apt-get "${options[@]}" install --download-only --no-install-recommends mosquitto
  mv "$apt"/archives/*.deb "$pack/debs"
}

[[ -z $broker ]] || pack_broker
pack_wheels
"$python" -m edge models fetch "$pack/backbones" --config /dev/null >/dev/null
cp "$here"/{install.sh,mosquitto.conf,mosquitto.acl,hotspot.nmconnection} "$constraints" \
  "$checkout"/systemd/* "$checkout/configs/station.example.yaml" "$pack"
(cd "$pack" && find . -type f -print0 | sort -z | xargs -0 sha256sum) >"$work/SHA256SUMS"
mv "$work/SHA256SUMS" "$pack"
mv -T "$pack" "$out"
echo "Copy $out ($(du -sh "$out" | cut -f1)) to the board, and there run: sudo bash install.sh"
