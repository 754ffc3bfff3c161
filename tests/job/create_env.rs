//! `bosh create-env` has a renderer of its own, which compiled Handlebars must suit too.

use crate::release_with;
use crate::support::{Run, bosh_cli};

/// create-env renders the job of its CPI on this machine, before it needs a cloud. This one shows what it got, and fails.
#[test]
#[ignore = "needs Ruby and the bosh CLI"]
fn the_bosh_cli_renders_compiled_handlebars_in_create_env() {
    let template = r#"{{spec.deployment}} {{spec.index}} {{spec.az}} {{json spec.job}} {{json (keys spec.networks.default)}} {{json spec.ip}} {{p "text"}}{{#if_link "db"}}linked{{else}} é{{/if_link}}"#;
    let spec = "packages: [boshpack]\nproperties: {text: {}}\nconsumes: [{name: db, type: db, optional: true}]";
    let project =
        release_with(spec, &[("out.hbs", template), ("cpi.erb", "#!/bin/sh\ncat \"${0%/bin/cpi}/out\" >&2\nexit 1\n")]);
    project.file("jobs/j/spec", project.read("jobs/j/spec").replace(": cpi", ": bin/cpi"));
    project.run("release build --force --tarball release.tgz").succeeds();
    project.file("stemcell/stemcell.MF", "{name: s, version: '1', operating_system: o, sha1: x, cloud_properties: {}}");
    project.file("stemcell/image", "");
    Run::of(project.command("tar").args(["-czf", "stemcell.tgz", "-C", "stemcell", "stemcell.MF", "image"])).succeeds();
    project.file(
        "manifest.yml",
        "name: shop
releases: [{name: demo, url: 'file://release.tgz'}]
resource_pools: [{name: vms, network: default, stemcell: {url: 'file://stemcell.tgz'}}]
networks: [{name: default, type: dynamic}]
instance_groups: [{name: g, instances: 1, resource_pool: vms, networks: [{name: default}], jobs: []}]
cloud_provider: {template: {name: j, release: demo}, mbus: 'https://u:p@127.0.0.1:1', properties: {text: ü}}",
    );
    Run::of(project.command(bosh_cli()).env("LANG", "C.UTF-8").args(["create-env", "manifest.yml", "--tty"]))
        .fails_with(&[r#"stderr: 'shop 0 unknown {"name":"j"} ["ip","netmask","gateway"] null ü é'"#]);
}
