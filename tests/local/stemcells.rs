//! Images and warden tarballs as stemcells, and compiling on them.

use crate::fixture::write_release;
use crate::sandbox::Sandbox;
use crate::support::{REPOSITORY, Run};

#[test]
#[ignore = "needs root, podman and monit"]
fn packages_see_only_their_dependencies_and_a_compiled_release_runs() {
    let sandbox = Sandbox::new();
    write_release(&sandbox);
    Run::of(sandbox.command("bash").arg(format!("{REPOSITORY}/tests/local/stemcell.sh"))).succeeds();
    for (name, needs) in [("base", ""), ("middle", "base"), ("unused", "")] {
        sandbox.file(&format!("packages/{name}/spec"), format!("name: {name}\ndependencies: [{needs}]\n"));
        sandbox.file(&format!("packages/{name}/packaging"), format!("echo {name} > $BOSH_INSTALL_TARGET/name\n"));
    }
    sandbox.edit("packages/server/spec", "files", "dependencies: [middle]\nfiles");
    sandbox.edit(
        "packages/server/packaging",
        "set -e",
        "set -e\ncat /var/vcap/packages/*/name > $BOSH_INSTALL_TARGET/seen",
    );
    sandbox.run("release build --tarball release.tgz").succeeds();

    let compiled = sandbox.run("release compile release.tgz --stemcell warden-stemcell.tgz").succeeds();
    let tarball = compiled.says(&["Importing", "Compiling base"]).never_shows("unused").stdout;
    assert_eq!(tarball, "work-0+dev.1-tiny-os-7.1.tgz\n");
    sandbox.run(&format!("release verify {tarball}")).succeeds();
    let manifest = Run::of(sandbox.command("tar").args(["-xOf", tarball.trim(), "release.MF"]));
    manifest.prints(&["compiled_packages:", "stemcell: tiny-os/7.1"]);

    let from_cache = sandbox.run("local up manifest.yml --release . --stemcell warden-stemcell.tgz");
    from_cache.succeeds().never_shows("Compiling").never_shows("Importing");
    sandbox
        .shell("web/0", "ls /var/vcap/packages; cat /var/vcap/packages/server/seen")
        .prints(&["server\nmiddle\n"])
        .never_shows("base");

    sandbox.podman("import root.tgz localhost/tiny");
    let from_image = sandbox.run(&format!("local up manifest.yml --release {tarball} --stemcell localhost/tiny"));
    from_image.succeeds().says(&["Recreating web/0"]).never_shows("Compiling");
    sandbox.run("local exec web/0 -- monit summary").succeeds().prints(&["app"]);
    sandbox.run("release compile --stemcell localhost/tiny").succeeds().prints(&["-tiny-os-7.1.tgz"]);
    sandbox.run("release compile --stemcell release.tgz").fails_with(&["not a stemcell"]);
}
