#!/usr/bin/env bash
# Installs, upgrades or removes the station. Running it again is safe.
set -euo pipefail
umask 022

usage() {
  cat <<'TEXT'
usage: sudo install.sh [--hotspot] [--uninstall] [--root DIR --jetpack 6|7 [--python PATH]]

  --hotspot    Also make the Wi-Fi an access point for the technician's phone
  --uninstall  Remove the program and its engines; keep findings, settings and passwords
  --root DIR   Rehearse in a folder. Commands that would change the system are only printed
  --jetpack N  By default, read from /etc/nv_tegra_release
  --python P   By default /usr/bin/python3, the only one that sees TensorRT
TEXT
}

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
root='' jetpack='' python=/usr/bin/python3 hotspot='' uninstall=''

say() { printf '%s\n' "$*"; }
fail() { printf 'error: %s\n' "$*" >&2; exit 2; }

# Everything that reaches beyond files under $root goes through here.
system() { if [[ $root ]]; then say "would run: $*"; else "$@"; fi; }

# Writes standard input to a file, atomically. Fails if the file already held just that.
changed() {
  local path=$1 mode=$2 owner=${3:-root:root}
  (mkdir -p "$(dirname "$path")" && umask 077 && cat >"$path.new") || fail "Cannot write $path."
  if cmp -s "$path.new" "$path"; then rm "$path.new"; return 1; fi
  [[ $owner == root:root ]] || system chown "$owner" "$path.new" || fail "Cannot own $path."
  (chmod "$mode" "$path.new" && mv "$path.new" "$path") || fail "Cannot write $path."
}
put() { changed "$@" || true; }

make_password() {
  [[ -s $1 ]] || "$python" -c 'import secrets; print(secrets.token_hex(10))' |
    put "$1" 640 root:cropscout
}

read_options() {
  while (($#)); do
    case $1 in
      --root | --jetpack | --python)
        [[ ${2:-} ]] || fail "$1 needs a value. See --help."
        printf -v "${1#--}" %s "$2"
        shift
        ;;
      --hotspot) hotspot=yes ;;
      --uninstall) uninstall=yes ;;
      -h | --help) usage; exit ;;
      *) fail "Unknown option $1. See --help." ;;
    esac
    shift
  done
  if [[ $root ]]; then
    root=$(realpath -m "$root")
    [[ $root != / ]] || fail "--root is for a rehearsal. Leave it out to install."
  elif ((EUID)); then
    fail "Run this with sudo."
  fi
  opt=$root/opt/cropscout etc=$root/etc/cropscout
  state=$root/var/lib/cropscout cache=$root/var/cache/cropscout
  unit=$root/etc/systemd/system/cropscout.service
  broker_conf=$root/etc/mosquitto/conf.d/cropscout.conf
  hotspot_conf=$root/etc/NetworkManager/system-connections/cropscout-hotspot.nmconnection
}

check_board() {
  if [[ -z $jetpack ]]; then
    case $(grep -so '^# R[0-9]*' "$root/etc/nv_tegra_release" || true) in
      '# R36') jetpack=6 ;;
      '# R38' | '# R39') jetpack=7 ;;
      *) fail "This is not JetPack 6 or 7, by /etc/nv_tegra_release. Flash one, or give --jetpack." ;;
    esac
  fi
  constraints=$here/constraints-jetpack$jetpack.txt
  case $jetpack in
    6) wanted=3.10 ;;
    7) wanted=3.12 ;;
    *) fail "--jetpack must be 6 or 7." ;;
  esac
  [[ $("$python" --version 2>&1) == "Python $wanted."* ]] ||
    fail "JetPack $jetpack needs Python $wanted, which $python is not. Name it with --python."
  if [[ -d $here/wheels ]]; then
    [[ -f $constraints ]] || fail "This pack is not for JetPack $jetpack. Make one with pack.sh."
    (cd "$here" && sha256sum --quiet --check SHA256SUMS) || fail "The pack is damaged. Copy it again."
  fi
}

refuse_during_a_survey() {
  local status
  status=$("$opt/bin/cropscout" survey status --json --config /dev/null --state "$state" \
    2>/dev/null) || return 0
  [[ ! $status =~ \"survey\":\ \"(surveying|returning|halting|listening)\" ]] ||
    fail "A survey is under way. Land, run \`cropscout survey pause\`, and try again."
}

is_installed() { [[ $(dpkg-query -Wf '${Status}' "$1" 2>/dev/null) == *' installed' ]]; }

install_packages() {
  local missing=() each
  if [[ -d $here/wheels ]]; then
    if is_installed mosquitto || [[ ! -d $here/debs ]]; then return; fi
    # apt, shown nothing but the pack, works out which of its packages the board lacks.
    local plan offered=(
      -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts=/dev/null
      -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=
    )
    for each in "$here"/debs/*.deb; do offered+=(--with-source "$each"); done
    plan=$(apt-get --simulate "${offered[@]}" --no-install-recommends --no-remove install mosquitto) ||
      fail "The pack's Mosquitto does not fit this board. Make the pack with --no-broker."
    while read -r each; do missing+=("$here/debs/$each"_*.deb); done < <(
      awk '$1 == "Inst" { print $2 }' <<<"$plan"
    )
    system dpkg --install "${missing[@]}"
  else
    for each in python3-venv python3-libnvinfer mosquitto ${hotspot:+dnsmasq-base}; do
      is_installed "$each" || missing+=("$each")
    done
    ((${#missing[@]})) || return 0
    system apt-get update
    system env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      "${missing[@]}"
  fi
}

make_user() {
  put "$root/etc/sysusers.d/cropscout.conf" 644 <"$units/cropscout.sysusers"
  system systemd-sysusers cropscout.conf
  [[ ${SUDO_USER:-root} == root ]] || system usermod --append --groups cropscout "$SUDO_USER"
  mkdir -p "$state" "$cache"
  system chown cropscout:cropscout "$state" "$cache"
  chmod 2770 "$state" "$cache"
}

# Each version has a virtual environment of its own, so a failed upgrade leaves the old one whole.
install_program() {
  local fingerprint
  fingerprint=$(
    "$python" --version
    cat "$constraints"
    if [[ -d $here/wheels ]]; then cat "$here/SHA256SUMS"; else
      cd "$here/../.." && find pyproject.toml edge export -type f ! -name '*.pyc' -print0 |
        sort -z | xargs -0 sha256sum
    fi
  )
  release=release-$(sha256sum <<<"$fingerprint" | head -c 12)
  local venv=$opt/$release
  [[ ! -f $venv/complete ]] || return 0
  say "Installing the program into $venv"
  rm -rf "$venv"
  # Ubuntu's own Python packages are old, so nothing but TensorRT and OpenCV is taken from them.
  local wanted=(--quiet --ignore-installed --constraint "$constraints")
  wanted+=("$(grep '^cuda-' "$constraints")")
  # JetPack's own OpenCV is used where it is there, and a minimal flash has none.
  "$python" -I -c 'import cv2' 2>/dev/null || wanted+=(opencv-python-headless)
  if [[ -d $here/wheels ]]; then
    # Ubuntu leaves pip out of venv, but pip runs from its own wheel.
    "$python" -m venv --system-site-packages --without-pip "$venv"
    "$venv/bin/python" -I "$(echo "$here"/wheels/pip-*.whl)/pip" install --no-index \
      --find-links "$here/wheels" "${wanted[@]}" cropscout
  else
    "$python" -m venv --system-site-packages --upgrade-deps "$venv" >/dev/null
    # Built from a copy, so that root leaves no build folder in the checkout.
    mkdir "$venv/source"
    cp -R "$here"/../../{pyproject.toml,README.md,LICENSE,edge,export} "$venv/source"
    "$venv/bin/python" -I -m pip install --prefer-binary "${wanted[@]}" "$venv/source"
    rm -rf "$venv/source"
  fi
  "$venv/bin/python" -I -c 'import edge.station.daemon'
  sync --file-system "$venv"
  touch "$venv/complete"
}

write_settings() {
  local login=$'  username: cropscout\n  password_file: mqtt.password'
  if has_own_broker; then login='  # username and password_file of your own broker'; fi
  [[ -f $etc/station.yaml ]] || put "$etc/station.yaml" 644 <<TEXT
# This station's settings. Upgrades keep this file. station.example.yaml lists every key.
state_dir: $state
cache_dir: $cache
board:
  set_clock: true
link:
  address: udpin:127.0.0.1:14551
vision:
  backbone_dir: $opt/backbones
mqtt:
$login
TEXT
  put "$etc/station.example.yaml" 644 <"$configs/station.example.yaml"
}

has_own_broker() {
  grep -rsqE --include='*.conf' --exclude=cropscout.conf \
    '^\s*(listener|port|password_file|acl_file|allow_anonymous)\s' "$root/etc/mosquitto"
}

set_up_broker() {
  if has_own_broker; then
    say "Mosquitto has settings of its own, and is left alone. Give a login in $etc/station.yaml."
    return
  fi
  local passwords=("$etc"/{mqtt,dashboard,sensors}.password) each
  for each in "${passwords[@]}"; do make_password "$each"; done
  if ! command -v mosquitto_passwd >/dev/null; then
    say "Mosquitto is not installed, so alerts will wait. Install it and run this again."
    return
  fi
  local folder=$root/etc/mosquitto logins=$root/etc/mosquitto/cropscout.passwords news=''
  # Any other time counts as a change, since an offline board's clock can go back.
  local edited
  edited="# The passwords were last edited at$(stat --printf ' %.9Y' "${passwords[@]}")"
  if [[ ! -f $logins ]] || ! grep -qsxF "$edited" "$broker_conf"; then
    # Hashed from a file, so that no password shows in the list of processes.
    printf 'cropscout:%s\ndashboard:%s\nsensors:%s\n' "$(<"${passwords[0]}")" \
      "$(<"${passwords[1]}")" "$(<"${passwords[2]}")" | put "$logins.plain" 600
    (umask 077 && mosquitto_passwd -U "$logins.plain")  # It makes a plain copy while it works.
    put "$logins" 600 mosquitto:mosquitto <"$logins.plain"
    rm "$logins.plain"
    news=yes
  fi
  changed "$folder/cropscout.acl" 600 mosquitto:mosquitto <"$here/mosquitto.acl" && news=yes
  changed "$broker_conf" 644 <<TEXT && news=yes
$(<"$here/mosquitto.conf")
$edited
password_file $logins
acl_file $folder/cropscout.acl
TEXT
  system systemctl enable mosquitto
  [[ -z $news ]] || system systemctl restart mosquitto
}

prepare_models() {
  local cropscout=$opt/$release/bin/cropscout as_service=(runuser --user cropscout --)
  [[ -z $root ]] || as_service=()
  if [[ -d $here/backbones ]]; then
    cp -R --no-preserve=mode "$here/backbones" "$opt"
  else
    "$cropscout" models fetch "$opt/backbones" --config "$etc/station.yaml" >/dev/null
  fi
  say "Preparing the models. Building engines can take many minutes."
  (cd / && umask 007 && "${as_service[@]}" "$cropscout" models prepare --config "$etc/station.yaml")
}

start_service() {
  local news='' old
  if [[ $(readlink "$opt/bin") != "$release/bin" ]]; then
    refuse_during_a_survey
    [[ ! -f $unit ]] || system systemctl stop cropscout
    ln -sfnT "$release/bin" "$opt/bin"
    news=yes
  fi
  for old in "$opt"/release-*; do [[ $old == "$opt/$release" ]] || rm -rf "$old"; done
  mkdir -p "$root/usr/local/bin"
  ln -sfT "$opt/bin/cropscout" "$root/usr/local/bin/cropscout"
  changed "$unit" 644 <"$units/cropscout.service" && news=yes
  system systemctl daemon-reload
  system systemctl enable cropscout
  if [[ $news ]]; then system systemctl restart cropscout; else system systemctl start cropscout; fi
}

set_up_hotspot() {
  local name
  name=cropscout-$(uname -n | tr -cd 'A-Za-z0-9-' | head -c 20)
  make_password "$etc/hotspot.password"
  sed "s/@NAME@/$name/" "$here/hotspot.nmconnection" |
    cat - <(printf 'psk=%s\n' "$(<"$etc/hotspot.password")") | put "$hotspot_conf" 600
  say "Wi-Fi: $name, with the password in $etc/hotspot.password. The station is 10.42.0.1."
  system nmcli connection reload
  # Last of all, because it ends a login that came over Wi-Fi.
  system nmcli connection up cropscout-hotspot ||
    say "The hotspot did not start. Check that the board has a Wi-Fi card."
}

remove() {
  [[ ! -f $unit ]] || system systemctl disable --now cropscout
  rm -rf "$opt" "$cache" "$unit" "$root/usr/local/bin/cropscout"
  system systemctl daemon-reload
  if [[ -f $broker_conf ]]; then
    rm -f "$broker_conf" "$root"/etc/mosquitto/cropscout.{passwords,acl}
    system systemctl try-restart mosquitto
  fi
  if [[ -f $hotspot_conf ]]; then
    rm "$hotspot_conf"
    system nmcli connection reload
  fi
  say "Removed. Findings stay in $state and settings in $etc, with the user that owns them."
}

[[ ${BASH_SOURCE[0]} == "$0" ]] || return 0  # Tests take the functions alone.
read_options "$@"
refuse_during_a_survey
if [[ $uninstall ]]; then remove; exit; fi
check_board
if [[ -d $here/wheels ]]; then units=$here configs=$here; else
  units=$here/../../systemd configs=$here/../../configs
fi
install_packages
make_user
install_program
write_settings
set_up_broker
prepare_models
start_service
say "Installed. Set link.address in $etc/station.yaml, log in again, and run \`cropscout doctor\`."
[[ -z $hotspot ]] || set_up_hotspot
