//! `release eject`: what it writes, and what it leaves alone.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use boshpack::internals::HOOKS_BINARY;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use crate::fixture::{Release, SETTINGS, field, files_in, names, release, sha256};
use crate::support::{Project, Run, seeded};

/// Beside the plain job `web`, it has the job `typed` and the package `tool`, which use every addition.
pub fn guarded_release() -> Project {
    let project = release();
    project.file(
        "jobs/typed/spec",
        "name: typed\npackages: [boshpack, tool]\nhooks: [drain]\n\
         templates: {conf.hbs: config/a, conf.erb: config/b, kept.hbs: config/kept.hbs, hooks.yml: config/hooks.yml}\n\
         properties:\n  port: {schema: port, required: true}\n  url: {computed: 'http://{{spec.ip}}:{{p \"port\"}}'}\n  \
         'on': {default: ['no', 010, '::1']}\n",
    );
    project.file("jobs/typed/monit.hbs", "# {{p \"port\"}}\n").file("jobs/_url.hbs", "{{p \"url\"}}");
    project.file("jobs/typed/templates/conf.hbs", "{{> url}} {{json (p \"on\")}}\r\n");
    project.file("jobs/typed/templates/conf.erb", "<%= p('port') %>").file("jobs/typed/templates/kept.hbs", "{{text}}");
    project.file("jobs/typed/templates/hooks.yml", "drain: []\n");
    let download = format!("{{path: a, url: 'http://127.0.0.1:9/a', sha256: {}}}", sha256("a"));
    project.package("tool", &format!("dependencies: [boshpack, app]\ndownloads: [{download}]"));
    project
}

pub fn eject(project: &Project, arguments: &str) -> Run {
    project.run(&format!("release eject --out ../plain {arguments}"))
}

fn snapshot(project: &Project, folder: &str) -> BTreeMap<PathBuf, (Vec<u8>, u32)> {
    let entry = |path: PathBuf| {
        let state = (fs::read(&path).unwrap(), project.mode(path.to_str().unwrap()));
        (path.strip_prefix(project.path(folder)).unwrap().to_owned(), state)
    };
    files_in(&project.path(folder)).into_iter().map(entry).collect()
}

#[test]
fn the_folder_holds_what_a_build_needs_and_nothing_private() {
    let project = guarded_release();
    project.file("config/private.yml", "blobstore: {options: {secret_access_key: hunter2}}").file("README.md", "");
    project.file("src/unused/.env", "hunter2").file("src/app/vendor/.git/config", "hunter2");
    let before = snapshot(&project, "");
    eject(&project, "").succeeds().says(&["Leaving '.git' out of package 'app'"]).never_shows("warning");
    let ejected = snapshot(&project, "../plain");
    let paths: Vec<_> = ejected.keys().map(|path| path.to_str().unwrap()).collect();
    let expected = "\
        .boshpack-ejected .gitattributes .gitignore LICENSE config/blobs.yml config/final.yml jobs/typed/monit \
        jobs/typed/properties_schema.json jobs/typed/spec jobs/typed/templates/boshpack/bin/drain \
        jobs/typed/templates/boshpack/bin/pre-stop jobs/typed/templates/conf-compiled.erb jobs/typed/templates/conf.erb \
        jobs/typed/templates/hooks.yml jobs/typed/templates/kept.hbs jobs/web/monit jobs/web/spec \
        jobs/web/templates/run.erb packages/app/packaging packages/app/spec packages/demo-hooks/packaging \
        packages/demo-hooks/spec packages/tool/packaging packages/tool/spec src/app/main.c src/boshpack-hooks";
    assert_eq!(paths.join(" "), expected);
    assert_eq!(project.read("../plain/packages/tool/spec"), "name: tool\ndependencies:\n- app\n");
    assert_eq!(snapshot(&project, ""), before);

    project.file("config/final.yml", format!("{SETTINGS}    secret_access_key: hunter2\n"));
    eject(&project, "").fails_with(&["final.yml:6", "private.yml"]).never_shows("hunter2");
    assert_eq!(snapshot(&project, "../plain"), ejected);
}

#[test]
fn packages_keep_their_files_and_fingerprints() {
    let project = guarded_release();
    project.package("wide", "files: ['*', 'old/*', 'app/**/*']\nexcluded_files: ['old/*']").file("src/old/a", "");
    project.file_with_mode("src/top 100%\n", "x", 0o755).symlink("src/app/link", "main.c").blob("app/big", "big");
    let mirror = "--download-mirror http://127.0.0.1:9/mirror";
    eject(&project, mirror).succeeds().says(&["blob 'app/big' is not uploaded"]);
    eject(&project, &format!("{mirror} --check")).succeeds();
    let [own, ejected] = [mirror, "--dir ../plain"].map(|arguments| project.build(arguments));
    for name in ["web", "app", "tool", "wide"] {
        assert_eq!(field(&own, name, "fingerprint"), field(&ejected, name, "fingerprint"), "{name}");
    }
    assert_eq!(project.packed(&own, "demo-hooks"), project.packed(&ejected, "demo-hooks"));
    assert!(!names(&project.packed(&ejected, "wide")).contains(&"boshpack-hooks"));
    project.run("release build --dir ../plain").succeeds().never_shows("warning");
}

#[test]
fn check_lists_what_would_change_and_writes_nothing() {
    let project = guarded_release();
    eject(&project, "--check").fails_with(&["out of date"]).prints(&["add    jobs/web/spec\n"]);
    assert!(!project.path("../plain").exists());
    eject(&project, "").succeeds();
    eject(&project, "--check").succeeds().says(&["up to date"]);

    project.file("jobs/_url.hbs", "").remove("LICENSE").file("src/app/new.c", "");
    project.file_with_mode("../plain/jobs/web/monit", "", 0o755);
    let before = snapshot(&project, "../plain");
    let changes = [
        (".boshpack-ejected", "change"),
        ("LICENSE", "remove"),
        ("jobs/typed/templates/conf-compiled.erb", "change"),
        ("jobs/web/monit", "change"),
        ("src/app/new.c", "add"),
    ];
    let changes = changes.map(|(path, action)| json!({"path": path, "action": action}));
    assert_eq!(eject(&project, "--check --json").exits(1).json(), json!({"out": "../plain", "changes": changes}));
    assert_eq!(snapshot(&project, "../plain"), before);
}

#[test]
fn stale_files_go_and_those_of_others_stay() {
    let project = guarded_release();
    let theirs =
        [".git/HEAD", ".gitignore", "README.md", "config/private.yml", "jobs/extra/spec", "releases/x/x-1.yml"];
    theirs.iter().for_each(|name| _ = project.file(&format!("../plain/{name}"), "theirs"));
    eject(&project, "").succeeds().says(&["were not ejected", "jobs/extra/spec"]).never_shows("private.yml");
    project.remove("jobs/typed").remove("packages/tool");
    eject(&project, "").succeeds();
    for gone in ["jobs/typed", "packages/tool", "packages/demo-hooks", "src/boshpack-hooks"] {
        assert!(!project.path("../plain").join(gone).exists(), "{gone}");
    }
    assert!(theirs.iter().all(|name| project.read(&format!("../plain/{name}")) == "theirs"));
}

#[test]
fn an_edited_file_is_lost_only_by_force() {
    let project = release();
    project.file("../plain/jobs/web/monit", "theirs");
    eject(&project, "").fails_with(&["jobs/web/monit", "--force"]);
    assert_eq!(snapshot(&project, "../plain").len(), 1);
    eject(&project, "--force").succeeds();

    project.file("../plain/jobs/web/spec", "edited").file("../plain/LICENSE", "edited").remove("LICENSE");
    let before = snapshot(project.file("src/app/main.c", "newer"), "../plain");
    eject(&project, "").fails_with(&["jobs/web/spec", "LICENSE"]);
    assert_eq!(snapshot(&project, "../plain"), before);
    eject(&project, "--force").succeeds();
    eject(&project, "--check").succeeds();
}

#[test]
fn nothing_outside_the_folder_is_written() {
    let project = release();
    project.symlink("../same", "work").file("../outside/a", "a");
    let before = snapshot(&project, "");
    for out in [".", "..", "../same", "src/plain", "jobs", "absent/../packages/plain"] {
        project.run(&format!("release eject --force --out {out}")).fails_with(&["overlaps the release"]);
    }
    project.run("release eject --out LICENSE").fails_with(&["cannot eject into LICENSE"]);
    project.symlink("../plain/src", "../work/src");
    eject(&project, "--force").fails_with(&["plain/src", "in the way"]);
    assert_eq!(snapshot(&project, ""), before);

    project.remove("../plain/src").file("../plain/jobs/web/monit/theirs", "");
    eject(&project, "--force").fails_with(&["monit/theirs", "in the way"]);
    eject(project.remove("../plain/jobs"), "").succeeds();
    let record = project.read("../plain/.boshpack-ejected");
    project.file("../plain/.git/HEAD", "a").symlink("../plain/src/out", "../../outside");
    let listed =
        ["../outside/a", "src/out/a", ".git/HEAD", ".git"].map(|path| format!("{} 100644 {path}\r\n", sha256("a")));
    eject(project.file("../plain/.boshpack-ejected", record.clone() + &listed.concat()), "--force").succeeds();
    assert_eq!([project.read("../outside/a"), project.read("../plain/.git/HEAD")], ["a"; 2]);
    eject(project.file("../plain/.boshpack-ejected", format!("<<<<<<< HEAD\n{record}")), "").fails_with(&["ejected:1"]);
}

#[test]
fn the_hooks_program_is_replaced_only_by_another_version() {
    let project = guarded_release();
    eject(&project, "").succeeds();
    // As another compiler's boshpack would have left it.
    let other = [HOOKS_BINARY, b"other"].concat();
    let record = project.read("../plain/.boshpack-ejected").replace(&sha256(HOOKS_BINARY), &sha256(&other));
    project.file("../plain/.boshpack-ejected", record).file_with_mode("../plain/src/boshpack-hooks", &other, 0o755);
    eject(&project, "--check").succeeds();

    let chosen = [HOOKS_BINARY, b"chosen"].concat();
    eject(project.file("../chosen", &chosen), "--hooks-binary ../chosen").succeeds();
    assert!(fs::read(project.path("../plain/src/boshpack-hooks")).unwrap() == chosen);
}

#[test]
fn final_versions_of_both_folders_are_kept() {
    let project = release();
    project.build("--final");
    eject(&project, "").succeeds();
    eject(project.file("jobs/web/monit", "# two"), "").succeeds();
    project.build("--final --dir ../plain");
    let theirs = project.read("../plain/releases/demo/demo-2.yml");
    project.file("jobs/web/monit", "# another two").build("--final");
    project.file("jobs/web/monit", "# three").build("--final");
    eject(&project, "").succeeds().says(&["demo-2.yml", "another final version"]);
    eject(&project, "--check").succeeds();
    assert_eq!(project.read("../plain/releases/demo/demo-2.yml"), theirs);
    assert_eq!(project.read("../plain/releases/demo/index.yml").matches("  version: ").count(), 3);
    project.remove(project.cache());
    for version in 1..=3 {
        project.build(&format!("--dir ../plain ../plain/releases/demo/demo-{version}.yml"));
    }
    project.run("release eject --out ../far/plain").succeeds().says(&["the blobstore '../store' is"]);
}

#[test]
fn what_the_folder_may_lack_is_warned_of() {
    let project = release();
    project.file("packages/app/pre_packaging", "cp \"$RELEASE_DIR/VERSION\" .\n");
    eject(&project, "").succeeds().says(&["pre_packaging", "not ejected"]);
    project.file("jobs/web/monit.hbs", "").remove("jobs/web/monit");
    eject(&project, "").fails_with(&["must list the package 'boshpack'", "release eject"]);
}

proptest! {
    #![proptest_config(seeded(12))]

    /// One name is in turn a file, a link and a folder.
    #[test]
    fn ejecting_again_gives_what_ejecting_afresh_gives(
        trees in prop::collection::vec(prop::collection::vec((select(vec!["a", "a/b", "a/b/c", "d/e"]), 0..4), 0..4), 3),
    ) {
        let project = release();
        for tree in trees {
            project.remove("src").file("src/app/main.c", "");
            for (index, (name, kind)) in tree.iter().enumerate() {
                let (path, overlaps) = (format!("src/app/{name}"), |other: &str| other[..1] == name[..1]);
                match kind {
                    _ if tree[..index].iter().any(|(other, _)| overlaps(other)) => continue,
                    0 => project.symlink(&path, "../app/main.c"),
                    1 => project.file_with_mode(&path, "", 0o755),
                    _ => project.file(&path, "x".repeat(*kind as usize - 2)),
                };
            }
            eject(&project, "").succeeds();
            project.run("release eject --out ../afresh").succeeds();
            prop_assert_eq!(snapshot(&project, "../plain"), snapshot(&project, "../afresh"));
            eject(project.remove("../afresh"), "--check").succeeds();
        }
    }
}
