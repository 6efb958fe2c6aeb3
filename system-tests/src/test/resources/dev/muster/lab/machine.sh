#!/bin/bash
# usage: machine.sh NAME
# The first process of a lab machine. It ends when its input does, as when the tests' JVM dies, and
# the kernel then takes every process, mount and link of the machine with it.
set -eu

resolver=$(readlink -m /etc/resolv.conf)
mount -t tmpfs -o mode=755 run /run
[ ! -d /etc/docker ] || mount -t tmpfs etc /etc/docker
# Commands would otherwise find a Muster service of the real machine.
[ ! -d /var/lib/muster ] || mount -t tmpfs -o ro home /var/lib/muster

# /sys shows the devices of the namespace that mounted it. The rest of it stays, with its cgroups.
mkdir /run/sys
mount -t sysfs sys /run/sys
for folder in class/net devices/virtual/net; do mount --bind "/run/sys/$folder" "/sys/$folder"; done

# Nothing answers there, so the lookup of a public name fails at once and inside the lab.
echo "nameserver 10.77.0.1" >/run/lab-resolv.conf
[ -e "$resolver" ] || install -D /dev/null "$resolver"
mount --bind /run/lab-resolv.conf "$resolver"
# The kernel would send only the first few refusals, and leave later lookups to time out.
echo 0 >/proc/sys/net/ipv4/icmp_ratelimit

echo "127.0.0.1 localhost $1" >/run/lab-hosts
mount --bind /run/lab-hosts /etc/hosts
hostname "$1"
ip link set lo up

echo ready
# Not the last command, so that the shell stays and reaps orphans.
cat
exit
