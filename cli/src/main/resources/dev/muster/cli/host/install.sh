#!/bin/sh
# usage: install.sh deb|archive SHA256 <PACKAGE
# Installs the package on standard input. A service that runs is restarted, and its containers stay.
set -eu

umask 022
mkdir -p /opt
work=$(mktemp -d /opt/.muster-upload-XXXXXX)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT PIPE TERM
# apt reads the file as a user of its own.
chmod 755 "$work"
cd "$work"

cat >"muster.$1"
if ! echo "$2  muster.$1" | sha256sum --check --status; then
  echo "the package did not arrive whole" >&2
  exit 1
fi

apt() {
  # Without recommendations, since those of wireguard-tools can bring a new kernel.
  DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get -qq -y --no-install-recommends \
    -o DPkg::Lock::Timeout=120 "$@"
}

deb() {
  apt install --reinstall --no-remove ./muster.deb && return
  # A new host may have no package lists yet.
  apt update || true
  apt install --reinstall --no-remove ./muster.deb
}

archive() {
  # Root's tar would restore the archive's owners and modes, which may let another user of this host
  # change what root runs next. With these options the files are root's, and the umask applies.
  mkdir new &&
    tar -xzf muster.archive -C new --strip-components=1 --no-same-owner --no-same-permissions &&
    new/libexec/install
}

# Into a file, so that a broken connection cannot end the installation halfway.
if ! "$1" >log 2>&1 </dev/null; then
  tail -n 20 log >&2
  exit 1
fi
