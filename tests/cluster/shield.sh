#!/bin/bash
# The engine runs this in each new container, so that a kubelet in a privileged one leaves the machine as it is.
set -euo pipefail
PATH=/usr/sbin:/usr/bin:/sbin:/bin
[ -w /proc/sys/kernel/panic ] || exit 0

# Only the network settings are the container's own. The kubelet and its job write eight others, and get files instead.
mount --bind /proc/sys/net /proc/sys/net
mount --rbind /proc/sys /proc/sys
mount -o remount,bind,ro /proc/sys
mount -o remount,bind,ro /sys
for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops} kernel/keys/root_max{keys,bytes} \
  fs/inotify/max_user_{instances,watches}; do
  cat "/proc/sys/$setting" > "/run/${setting//\//.}"
  mount --bind "/run/${setting//\//.}" "/proc/sys/$setting"
done
ln -sfn /bin/false /usr/sbin/modprobe
mount --make-rshared /

# Under cgroup v2, the container's cgroup can hand its controllers to the pods' only while no process is in it.
if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
  mkdir /sys/fs/cgroup/agent
  for pid in 1 $$; do echo "$pid" > /sys/fs/cgroup/agent/cgroup.procs; done
fi
