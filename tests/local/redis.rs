//! The example release, through its whole life.

use crate::sandbox::Sandbox;
use crate::support::{REPOSITORY, Run};

#[test]
#[ignore = "needs root, podman, monit and Redis"]
fn redis_is_started_edited_rolled_scaled_and_removed_with_its_data_kept() {
    let sandbox = Sandbox::new();
    Run::of(sandbox.command("cp").args(["-R", &format!("{REPOSITORY}/examples/redis/."), "."])).succeeds();
    let cli = |instance: &str, words: &str| {
        sandbox.shell(instance, &format!("/var/vcap/jobs/redis/bin/cli <<< $'{words}'")).succeeds()
    };
    assert_eq!(sandbox.up("--stemcell host --publish redis/0:6379:7000"), ["create redis/0", "create redis/1"]);
    cli("redis/0", r"set fruit quince\nwait 1 0").prints(&["OK\n1\n"]);
    cli("redis/1", "get fruit").prints(&["quince"]);
    Run::of(&mut sandbox.inside("redis-cli", "-p 7000 ping")).prints(&["NOAUTH"]);
    assert!(sandbox.podman("ps --format {{.Ports}}").contains("127.0.0.1:7000->6379"));
    sandbox.run("local errand smoke-test").succeeds().prints(&["role:master", "role:slave"]);
    sandbox.run("local logs redis/1 --job redis").succeeds().prints(&["redis/1 redis/redis.stdout.log | "]);
    assert!(sandbox.up("").is_empty());

    let password = sandbox.shell("redis/0", "grep -oP 'requirepass \"\\K\\w+' /var/vcap/jobs/redis/config/redis.conf");
    let password = password.succeeds().stdout;
    Run::of(sandbox.inside("bash", "-c").arg("podman inspect $(podman ps -q)")).succeeds().never_shows(password.trim());
    assert_eq!(sandbox.mode("../home/.local/state/boshpack/local"), 0o700);
    assert_eq!(sandbox.podman("inspect --latest --format {{.HostConfig.Privileged}}"), "false\n");
    let folder = sandbox.root().display().to_string();
    sandbox.shell("redis/0", &format!("mkdir -p '{folder}' && touch '{folder}/from-inside'")).succeeds();
    assert!(!sandbox.path("from-inside").exists());

    sandbox.edit("jobs/redis/templates/redis.conf.hbs", "appendonly yes", "appendonly yes\ntimeout 77");
    assert_eq!(sandbox.up(""), ["restart redis/0", "restart redis/1"]);
    cli("redis/1", "config get timeout").prints(&["77"]);

    sandbox.run("local recreate redis/0").succeeds();
    cli("redis/0", "get fruit").prints(&["quince"]);

    sandbox.edit("manifest.yml", "instances: 2", "instances: 3");
    assert_eq!(sandbox.up(""), ["create redis/2"]);
    cli("redis/2", "get fruit").prints(&["quince"]);
    sandbox.edit("manifest.yml", "instances: 3", "instances: 1");
    assert_eq!(sandbox.up(""), ["delete redis/1", "delete redis/2"]);

    sandbox.run("local down -d redis").succeeds().says(&["'redis' is not up", "these are up: cache"]);
    sandbox.run("local down").succeeds().says(&["Kept 3 persistent disks"]);
    sandbox.run("local status").fails_with(&["'cache' is not up"]);
    assert_eq!(sandbox.up("--stemcell host"), ["create redis/0"]);
    cli("redis/0", "get fruit").prints(&["quince"]);
    sandbox.run("local down --delete-disks").succeeds();
    sandbox.assert_is_empty();
}
