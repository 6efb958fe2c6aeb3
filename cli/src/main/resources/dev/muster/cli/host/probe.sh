#!/bin/sh
# usage: probe.sh [GATEWAY...]
# Prints the facts that HostFacts reads, each under a line "::: NAME". It changes nothing, prints no
# secret, and needs no Muster on the host. A fact that it cannot find out is left empty.
export LC_ALL=C
exec 2>/dev/null

fact() { printf '\n::: %s\n' "$1"; }
has() { command -v "$1" >/dev/null; }
setting() { sed -n "s/^$1=//p" /etc/default/muster | tail -n 1 | tr -d "\"'"; }

home=$(setting MUSTER_HOME)
home=${home:-/var/lib/muster}
engine=$(setting DOCKER_HOST)
engine=${engine:-unix:///var/run/docker.sock}

fact time && date +%s
fact system && uname -s
fact machine && uname -m
fact name && uname -n
fact uid && id -u
fact programs
for program in apt-get ip nft wg wireguard-go ufw firewall-cmd; do
  if has $program; then echo $program; fi
done
fact systemd && [ -d /run/systemd/system ] && echo yes
fact synchronized && timeout 5 timedatectl show --property NTPSynchronized --value
fact wireguard && { [ -d /sys/module/wireguard ] || modprobe --dry-run --quiet wireguard; } && echo yes
fact wireguard-ports && wg show all listen-port

fact package
if [ -f /usr/lib/muster/muster.jar ]; then
  echo deb && cat /usr/lib/muster/VERSION
elif [ -f /opt/muster/muster.jar ]; then
  echo archive && cat /opt/muster/VERSION
fi
fact service && systemctl is-active muster.service
fact settings && grep -E '^MUSTER_[A-Z_]*(PORT|NAME)=' /etc/default/muster
fact role && cat "$home/role"
fact certificate && [ -f "$home/format" ] && cat "$home/tls/node.pem"

fact engine
if has docker; then
  timeout 20 docker --host "$engine" version --format 'version {{.Server.Version}}' 2>&1
  data=$(timeout 20 docker --host "$engine" info --format '{{.DockerRootDir}}')
else
  echo "the docker command is not installed"
fi

fact disks
for folder in /opt /usr /var/lib "$home" "${data:-}"; do
  df -Pk "$folder" | tail -n +2
done
fact listeners && ss -Hlntup
fact nftables && nft list ruleset
fact iptables && { iptables-save -t filter; grep -qsx filter /proc/net/ip_tables_names && iptables -V | grep -q nf_tables && iptables-legacy-save -t filter; }

# shellcheck disable=SC2046 # A list of addresses.
[ $# -gt 0 ] || set -- $(sed 's,^https://,,' "$home/gateways")
fact gateways
for gateway; do
  address=$(echo "${gateway%:*}" | tr -d '[]')
  has bash || break
  # shellcheck disable=SC2016 # The variables are the inner shell's.
  if timeout 5 bash -c ': <"/dev/tcp/$0/$1"' "$address" "${gateway##*:}"; then
    echo "$gateway open"
  else
    echo "$gateway closed"
  fi
done
fact end
