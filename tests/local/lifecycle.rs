//! What hooks are told, and which instances a deploy touches.

use crate::fixture::write_release;
use crate::sandbox::Sandbox;
use crate::support::Run;

const KEEP: &str = "BOSH_DEPLOYMENT_NEXT_STATE=keep BOSH_INSTANCE_NEXT_STATE=keep";
const SAME_DISK: &str = r#"BOSH_JOB_NEXT_STATE={"persistent_disk":100} BOSH_JOB_STATE={"persistent_disk":100}"#;

fn starting(word: &str) -> String {
    format!("pre-start {word}\nctl start\npost-start {word}\npost-deploy {word}\n")
}

fn stopping(word: &str, vm: &str, arguments: &str) -> String {
    format!(
        "pre-stop {word} {KEEP} BOSH_VM_NEXT_STATE={vm}\ndrain {word} {arguments} {SAME_DISK}\nctl stop\npost-stop {word}\n"
    )
}

#[test]
#[ignore = "needs root, podman and monit"]
fn hooks_run_in_the_agents_order_with_its_arguments_and_environment() {
    let sandbox = Sandbox::new();
    write_release(&sandbox);
    let record = || sandbox.shell("web/0", "cat /var/vcap/store/record; : > /var/vcap/store/record").succeeds().stdout;
    sandbox.up("--stemcell host");
    assert_eq!(record(), starting("one"));
    let modes = "cd /var/vcap; stat -Lc '%a %U:%G' jobs/app jobs/app/{bin/ctl,monit} sys/{log,run}/app; ls jobs/app/packages/server/";
    let expected = "750 root:vcap\n750 root:vcap\n640 root:vcap\n770 root:vcap\n770 root:vcap\nserve\n";
    assert_eq!(sandbox.shell("web/0", modes).succeeds().stdout, expected);
    sandbox.shell("web/0", "echo x > /usr/bin/written-by-a-job && ! mount -t tmpfs none /mnt").succeeds();
    assert!(!std::path::Path::new("/usr/bin/written-by-a-job").exists());

    sandbox.edit("manifest.yml", "word: one", "word: two");
    sandbox.up("");
    assert_eq!(record(), stopping("one", "keep", "job_changed hash_changed") + &starting("two"));

    sandbox.edit("src/serve", "serving", "serving anew");
    sandbox.up("");
    assert_eq!(record(), stopping("two", "keep", "job_changed hash_unchanged server") + &starting("two"));

    sandbox.run("local recreate web/0").succeeds();
    assert_eq!(record(), stopping("two", "delete", "job_shutdown hash_unchanged") + &starting("two"));

    sandbox.run("local stop web/0").succeeds();
    assert_eq!(record(), stopping("two", "keep", "job_shutdown hash_unchanged"));
    sandbox.edit("jobs/app/templates/drain.hbs", "# more", "[ \"$1\" = job_check_status ] || { echo -1; exit 3; }");
    assert!(sandbox.up("").is_empty());
    assert_eq!(sandbox.run("local status --json").succeeds().json()["instances"][0]["state"], "stopped");
    sandbox.run("local start web/0").succeeds();
    assert_eq!(record(), starting("two"));

    sandbox.run("local restart web").succeeds();
    assert!(
        record()
            .contains("drain two job_check_status hash_unchanged BOSH_JOB_STATE={\"persistent_disk\":100}\nctl stop")
    );
    sandbox.run("local restart web --skip-drain").succeeds();
    assert_eq!(record(), "ctl stop\npost-stop two\n".to_owned() + &starting("two"));
}

#[test]
#[ignore = "needs root, podman and monit"]
fn a_second_up_touches_what_deployment_diff_names() {
    let sandbox = Sandbox::new();
    write_release(&sandbox);
    let web = sandbox.read("manifest.yml");
    let group = &web[web.find("- name: web").unwrap()..web.find("variables").unwrap()];
    let other = group.replace("web", "db").replace("one", "uno").replace("small", "big").replace("100", "200");
    sandbox.edit("manifest.yml", "variables", &(other + "variables"));
    sandbox.up("--stemcell host");
    for (file, old, new) in [
        ("manifest.yml", "word: uno", "word: dos"),
        ("manifest.yml", "token: ((token))", "token: other"),
        ("manifest.yml", "vm_type: big", "vm_type: huge"),
        ("manifest.yml", "disk: 200", "disk: 300"),
        ("jobs/app/spec", "name: app", "name: app\ndescription: New."),
        ("manifest.yml", "name: db\n  instances: 1", "name: db\n  instances: 2"),
        ("manifest.yml", "name: db\n  instances: 2", "name: base\n  migrated_from: [{name: db}]\n  instances: 2"),
        ("manifest.yml", "instances: 2", "instances: 1"),
    ] {
        Run::of(sandbox.command("bash").args(["-ec", "rm -rf ../old; cp -R . ../old"])).succeeds();
        sandbox.edit(file, old, new);
        let diff =
            sandbox.run("deployment diff ../old/manifest.yml manifest.yml --old-release ../old --new-release . --json");
        let mut named = Vec::new();
        for change in diff.succeeds().json()["changes"].as_array().unwrap() {
            for index in change["indexes"].as_array().unwrap() {
                named.push(format!("{} {}/{index}", change["action"], change["group"]).replace('"', ""));
            }
        }
        assert_eq!(sandbox.up(""), named, "after {new}");
    }
}

#[test]
#[ignore = "needs root, podman and monit"]
fn names_aliases_and_addons_work_and_deployments_keep_apart() {
    let sandbox = Sandbox::new();
    write_release(&sandbox);
    sandbox.file(
        "jobs/names/spec",
        "name: names\ntemplates: {aliases: dns/aliases.json}\nprovides: [{name: own, type: t}]\n",
    );
    sandbox.file("jobs/names/monit", "");
    sandbox.file(
        "jobs/names/templates/aliases",
        r#"{"web.internal": ["*.web.default.shop.bosh"], "second.internal": ["q-i1s0.web.*.shop.bosh"]}"#,
    );
    let addon = "addons: [{name: a, jobs: [{name: names, release: work, provides: {own: {aliases: [{domain: _.own.internal, placeholder_type: index}]}}}]}]\n";
    sandbox.edit("manifest.yml", "variables", &format!("{addon}variables"));
    sandbox.edit("manifest.yml", "instances: 1", "instances: 2");
    sandbox.up("--stemcell host");
    let resolve = "for name in web.internal second.internal 0.own.internal q-s0.web.default.shop.bosh; do echo $(getent hosts $name | cut -d' ' -f1); done";
    assert_eq!(sandbox.shell("web/0", resolve).stdout, "10.0.0.2 10.0.0.3\n10.0.0.3\n10.0.0.2\n10.0.0.2 10.0.0.3\n");

    sandbox.edit("manifest.yml", "name: shop", "name: other");
    sandbox.edit("manifest.yml", "instances: 2", "instances: 1");
    sandbox.up("--stemcell host");
    sandbox.run("local status").fails_with(&["several deployments here: other, shop", "-d NAME"]);
    sandbox.run("local status -d other").succeeds().prints(&["10.0.0.4"]);
    sandbox.run("local down -d shop --delete-disks").succeeds();
    sandbox.run("local status").succeeds().prints(&["running"]);
    sandbox.run("local down --delete-disks").succeeds();
    sandbox.assert_is_empty();
}

#[test]
#[ignore = "needs root, podman and monit"]
fn watch_deploys_each_save_and_outlives_a_fault() {
    let sandbox = Sandbox::new();
    write_release(&sandbox);
    let _watch = sandbox.spawn("local up manifest.yml --release . --stemcell host --watch", "log");
    sandbox.await_log("log", "Watching", 1);
    sandbox.edit("jobs/app/templates/pre-start.hbs", "# more", "{{p \"absent\"}}");
    sandbox.await_log("log", "pre-start.hbs:3", 1);
    sandbox.edit("jobs/app/templates/pre-start.hbs", "{{p \"absent\"}}", "echo saved");
    sandbox.await_log("log", "Done with 1 instance", 2);
    sandbox.run("local logs").succeeds().prints(&["web/0 app/pre-start.stdout.log | saved"]);
}
