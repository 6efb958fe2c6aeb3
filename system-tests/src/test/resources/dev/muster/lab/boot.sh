#!/bin/bash
# usage: unshare --pid --fork --mount-proc boot.sh LAB SSHD_FOLDER
# Makes a lab machine into a server: its system folders become its own, and systemd is its first
# process, with a journal and sshd as its only units. Commands enter by way of the `sleep`.
set -eu

lab=$1
sshd=$2

# Whatever is installed from here on goes to memory, and ends with the machine.
mkdir /run/layers
mount -t tmpfs layers /run/layers
for folder in etc opt usr var; do
  lower=/$folder
  [ $folder != usr ] || lower=$sshd/usr:/usr
  mkdir -p /run/layers/$folder/{upper,work}
  mount -t overlay $folder -o "lowerdir=$lower,upperdir=/run/layers/$folder/upper,workdir=/run/layers/$folder/work" /$folder
done
rm -rf /etc/{hosts,resolv.conf,hostname,machine-id,docker,default/muster} /var/lib/muster /usr/sbin/policy-rc.d
cp /run/lab-hosts /etc/hosts
cp /run/lab-resolv.conf /etc/resolv.conf

# The real machine's units would clean its /tmp, and set its clock and its kernel's options.
rm -rf /etc/systemd /usr/lib/systemd/{system,system-generators} /var/log/journal
mkdir -p /etc/systemd/system /usr/lib/systemd/system
cd /usr/lib/systemd/system
for target in sysinit basic; do echo '[Unit]' >$target.target; done
printf '%s\n' '[Unit]' 'Wants=systemd-journald.service ssh.service' >multi-user.target
printf '%s\n' '[Unit]' DefaultDependencies=no '[Socket]' ListenStream=/run/systemd/journal/stdout \
  ListenDatagram=/run/systemd/journal/socket PassCredentials=yes >systemd-journald.socket
printf '%s\n' '[Unit]' DefaultDependencies=no {Requires,After}=systemd-journald.socket '[Service]' \
  ExecStart=/usr/lib/systemd/systemd-journald StandardOutput=null >systemd-journald.service
printf '%s\n' '[Journal]' ReadKMsg=no Audit= >/etc/systemd/journald.conf
printf '%s\n' '[Service]' Type=exec RuntimeDirectory=sshd 'ExecStart=/usr/sbin/sshd -D -e' >ssh.service
cd /

# Both root and ada, who may use sudo, log in with the keys in /etc/ssh/authorized_keys.
mkdir /var/root /var/ada
sed -i -e '/^\(root\|ada\|sshd\):/d' /etc/passwd /etc/shadow
printf '%s\n' root:x:0:0::/var/root:/bin/sh ada:x:4242:4242::/var/ada:/bin/sh sshd:x:4243:4243::/:/bin/false >>/etc/passwd
printf '%s:*:::::::\n' root ada >>/etc/shadow
printf '%s\n' 'Defaults !syslog, logfile=/var/log/sudo.log, loglinelen=0' 'ada ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers
rm -f /etc/ssh/ssh_host_*
ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
printf '%s\n' 'HostKey /etc/ssh/ssh_host_ed25519_key' 'AuthorizedKeysFile /etc/ssh/authorized_keys' \
  'PasswordAuthentication no' >/etc/ssh/sshd_config

# The engine stays with the `sleep`, where it sees the real control groups.
mount --make-rshared /
sleep infinity &

# systemd sees only a control group of its own, and cannot write the kernel's shared settings.
group=$(findmnt --first-only --noheadings --types cgroup2 --output TARGET)/$lab/$(hostname)-systemd
mkdir -p "$group"
echo $$ >"$group/cgroup.procs"
# shellcheck disable=SC2016 # The variable is the inner shell's.
exec unshare --mount --cgroup --propagation slave bash -ec '
  umount --recursive --lazy /sys
  mount -t sysfs -o ro sysfs /sys
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  mount --bind /proc/sys/net /proc/sys/net
  mount --rbind /proc/sys /proc/sys
  mount -o remount,bind,ro /proc/sys
  for device in /dev/console /dev/kmsg; do [ ! -e $device ] || mount --bind /dev/null $device; done
  exec env -i container=lab setpriv --bounding-set -sys_time,-sys_module,-sys_boot \
    /usr/lib/systemd/systemd --unit=multi-user.target'
