#!/bin/bash
# Holds network and mount namespaces in which podman changes nothing of the machine's, and keeps all in DIR.
# It prints its pid, and removes every container when its stdin closes.
set -euo pipefail
engine=$1
if [ "${2:-}" != inside ]; then
  exec unshare --net --mount --propagation private bash "$0" "$engine" inside
fi

mkdir -p "$engine"/{cache,networks}
# crun refuses a machine with both kinds of cgroups, and podman's own limits are above some machines' hard ones.
cat > "$engine/containers.conf" << EOF
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
image_copy_tmp_dir = "$engine/cache"
[network]
network_backend = "netavark"
network_config_dir = "$engine/networks"
EOF
cat > "$engine/storage.conf" << EOF
[storage]
driver = "overlay"
graphroot = "$engine/storage"
runroot = "/run/containers/storage"
EOF
export CONTAINERS_CONF=$engine/containers.conf CONTAINERS_STORAGE_CONF=$engine/storage.conf

for folder in /run /dev/shm /var/lib; do mount -t tmpfs tmpfs $folder; done
ip link set lo up
trap '' INT TERM
echo $$
read -r _ || true
podman rm --all --force --time 0 > /dev/null
