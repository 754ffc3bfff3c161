#!/bin/bash
# Makes root.tgz, a tiny system of this machine's programs, and warden-stemcell.tgz, which holds it as a stemcell.
set -euo pipefail
mkdir -p root/{etc,root,run,tmp,usr/bin,usr/lib,usr/lib64,var/vcap/bosh/{bin,etc}}
for folder in bin lib lib64; do ln -s usr/$folder root/$folder; done
for program in base64 bash cat chmod chown cp env find grep gzip head id install ln ls mkdir monit mv nice rm setsid \
  sh sleep sort stat tail tar tr; do
  found=$(type -P $program)
  cp --dereference "$found" root/usr/bin/
  for library in $(ldd "$found" | grep -o '/[^ ]*'); do install -D "$library" "root$library"; done
done
mv root/usr/bin/monit root/var/vcap/bosh/bin/monit-actual
# A published stemcell has a script in its place, which needs to write to cgroups.
install <(printf '#!/bin/bash\nmkdir /sys/fs/cgroup/monit-api-access\n') root/var/vcap/bosh/bin/monit
printf 'root:x:0:0::/root:/bin/bash\nvcap:x:1000:1000::/:/bin/bash\n' > root/etc/passwd
printf 'root:x:0:\nvcap:x:1000:\n' > root/etc/group
printf 'ID=tiny\nVERSION_CODENAME=os\n' > root/etc/os-release
echo 7.1 > root/var/vcap/bosh/etc/stemcell_version
tar --create --directory root . | gzip -1 > root.tgz
cp root.tgz image
printf "name: bosh-warden-tiny-os\noperating_system: tiny-os\nversion: '7.1'\nstemcell_formats: [warden-tar]\n" > stemcell.MF
tar --create stemcell.MF image | gzip -1 > warden-stemcell.tgz
