#!/bin/bash
# A stand-in for a BOSH VM: namespaces and cgroups of its own, with the host's files and settings read-only.
#
#   vm.sh power NAME DISK      prints the VM's pid, and runs until stdin closes. Everything in the VM ends with it.
#   vm.sh enter NAME PID CMD…  runs a command in the VM, in the agent's environment.
set -euo pipefail
action=$1 name=$2

# The VM's cgroup in each hierarchy.
cgroups=()
if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
  cgroups=("/sys/fs/cgroup/$name")
else
  while IFS=: read -r _ controllers path; do
    [ -z "$controllers" ] || cgroups+=("/sys/fs/cgroup/${controllers#name=}${path%/}/$name")
  done < /proc/self/cgroup
fi

join() {
  for cgroup in "${cgroups[@]}"; do echo "$BASHPID" > "$cgroup$1/cgroup.procs"; done
}

has_controllers() {
  local controller offered=${cgroups[0]}/cgroup.controllers
  [ -e "$offered" ] || return 0
  for controller in cpu cpuset memory pids; do
    grep -qw "$controller" "$offered" && continue
    echo "A kubelet needs the '$controller' controller: write +$controller to /sys/fs/cgroup/cgroup.subtree_control" >&2
    return 1
  done
}

# Under cgroup v2, the VM's root cgroup can hand its controllers to the pods' only while no process is in it.
launch() {
  echo $$ | tee "${@:2}" > /dev/null
  exec unshare --mount --net --uts --ipc --pid --fork --kill-child bash "$0" boot "$name" "$1"
}

power() {
  trap '' INT TERM
  for cgroup in "${cgroups[@]}"; do
    mkdir "$cgroup"
    if [ -e "$cgroup/cpuset.mems" ] && [ -e "$cgroup/cgroup.clone_children" ]; then
      cat "$cgroup/../cpuset.cpus" > "$cgroup/cpuset.cpus"
      cat "$cgroup/../cpuset.mems" > "$cgroup/cpuset.mems"
      echo 1 > "$cgroup/cgroup.clone_children"
    fi
    mkdir "$cgroup/agent"
  done
  if has_controllers; then
    (join "" && exec unshare --cgroup bash "$0" launch "$name" "$1" "${cgroups[@]/%//agent/cgroup.procs}") || true
  fi
  # A cgroup stays busy for a moment after its last process has gone.
  for cgroup in "${cgroups[@]}"; do
    for _ in {1..100}; do
      find "$cgroup" -depth -type d -delete 2> /dev/null && break
      sleep 0.1
    done
  done
}

mount_kernel_folders() {
  local unified=false controllers setting
  [ -e /sys/fs/cgroup/cgroup.controllers ] && unified=true
  mount -t proc proc /proc
  mount -t sysfs -o ro sysfs /sys
  if $unified; then
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
  else
    mount -t tmpfs tmpfs /sys/fs/cgroup
    while IFS=: read -r _ controllers _; do
      [ -n "$controllers" ] || continue
      mount --mkdir -t cgroup -o "${controllers/#name=/none,name=}" cgroup "/sys/fs/cgroup/${controllers#name=}"
    done < /proc/self/cgroup
  fi

  # Only the network settings are the VM's own. The kubelet insists on writing six others, and gets files instead.
  mount --bind /proc/sys/net /proc/sys/net
  mount --rbind /proc/sys /proc/sys
  mount -o remount,bind,ro /proc/sys
  for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops} kernel/keys/root_max{keys,bytes}; do
    cat "/proc/sys/$setting" > "/run/${setting//\//.}"
    mount --bind "/run/${setting//\//.}" "/proc/sys/$setting"
  done
}

mount_stemcell() {
  local disk=$1 folder program
  for folder in /etc /usr/sbin; do
    mkdir -p "/run/overlays$folder"/{upper,work}
    mount -t overlay -o "lowerdir=$folder,upperdir=/run/overlays$folder/upper,workdir=/run/overlays$folder/work" overlay "$folder"
  done
  for program in {iptables,ip6tables}{,-save,-restore} monit ruby; do
    folder=$(command -v "$program")
    [[ $folder = /usr/sbin/* || $folder = /sbin/* ]] || ln -sfn "$folder" "/usr/sbin/$program"
  done
  # Loading a kernel module would change the host.
  ln -sfn /bin/false /usr/sbin/modprobe
  echo 'vcap:x:4000:4000::/:/bin/false' >> /etc/passwd
  echo 'vcap:x:4000:' >> /etc/group
  # The hosts file stands in for BOSH DNS, and other names fail at once.
  rm -f /etc/{hosts,resolv.conf}
  cp "$disk/hosts" /etc/hosts
  echo 'nameserver 127.0.0.1' > /etc/resolv.conf
  echo 'multi on' > /etc/host.conf

  mount -t tmpfs -o mode=755 tmpfs /var
  mkdir /var/{lib,log,tmp}
  ln -s /run /var/run
  mount --mkdir --bind "$disk/vcap" /var/vcap
  mount --mkdir --bind "$disk/store" /var/vcap/store
  mount --mkdir --bind "$disk/../packages" /var/vcap/data/packages
  mount --mkdir -t tmpfs -o mode=755 tmpfs /var/vcap/sys/run
  mount --rbind /tmp /tmp
  mount -o remount,bind,ro /
}

boot() {
  local pid
  # /proc is still the host's, so this is the pid as the host sees it.
  read -r pid _ < /proc/self/stat
  mount -t tmpfs -o mode=755 tmpfs /run
  mount_kernel_folders
  mount_stemcell "$1"
  mount --make-rshared /
  hostname "$name"
  ip link set lo up
  echo "$pid"
  read -r _
}

case $action in
  power | launch | boot) "$action" "${@:3}" ;;
  enter)
    join /agent
    exec nsenter --target "$3" --mount --net --uts --ipc --cgroup --pid env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin "${@:4}"
    ;;
esac
