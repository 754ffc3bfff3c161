//! A release whose hooks record how they were called, on the instance's persistent disk.
#![allow(dead_code, reason = "the benchmark uses only a part of this")]

use crate::support::Project;

pub const HOOKS: [&str; 6] = ["pre-start", "post-start", "post-deploy", "pre-stop", "drain", "post-stop"];

pub const MANIFEST: &str = "name: shop
releases: [{name: work, version: latest}]
stemcells: [{alias: default, os: ubuntu-noble, version: latest}]
update: {canaries: 1, max_in_flight: 10, canary_watch_time: 1000-60000, update_watch_time: 1000-60000}
instance_groups:
- name: web
  instances: 1
  azs: [z1]
  vm_type: small
  stemcell: default
  persistent_disk: 100
  networks: [{name: default}]
  jobs: [{name: app, release: work, properties: {word: one, token: ((token))}}]
variables: [{name: token, type: password}]
";

const MONIT: &str = r#"check process app
  with pidfile /var/vcap/sys/run/app/pid
  start program "/var/vcap/jobs/app/bin/ctl start"
  stop program "/var/vcap/jobs/app/bin/ctl stop"
  group vcap
"#;

const CONTROL: &str = r#"#!/bin/bash
echo "ctl $1" >> /var/vcap/store/record
if [ "$1" = stop ]; then kill "$(< /var/vcap/sys/run/app/pid)"; exit; fi
/var/vcap/packages/server/serve >> /var/vcap/sys/log/app/server.log 2>&1 &
echo $! > /var/vcap/sys/run/app/pid
"#;

const HOOK: &str = r#"#!/bin/bash
echo "${0##*/}" {{sh (p "word")}} "$@" $(env | grep ^BOSH_ | sort) >> /var/vcap/store/record
# more
echo 0
"#;

pub fn write_release(project: &Project) {
    let hooks = HOOKS.map(|hook| format!("{hook}.hbs: bin/{hook}")).join(", ");
    let spec = format!(
        "name: app\ntemplates: {{ctl: bin/ctl, {hooks}}}\npackages: [boshpack, server]\nproperties: {{word: {{}}, token: {{}}}}\n"
    );
    project.file("config/final.yml", "name: work\n").file("manifest.yml", MANIFEST).file("jobs/app/spec", spec);
    project.file("jobs/app/monit", MONIT).file("jobs/app/templates/ctl", CONTROL);
    for hook in HOOKS {
        project.file(&format!("jobs/app/templates/{hook}.hbs"), HOOK);
    }
    project.file("packages/server/spec", "name: server\nfiles: [serve]\n");
    project.file("packages/server/packaging", "set -e\ninstall serve \"$BOSH_INSTALL_TARGET\"\n");
    project.file("src/serve", "#!/bin/bash\necho serving\nexec sleep 100000\n");
}
