//! A package's `downloads`, against a web server on loopback.

use std::sync::{Arc, Mutex};
use std::thread;

use sha2::{Digest, Sha512};
use tiny_http::{Response, Server};

use crate::fixture::{Release, field, files_in, names, release, sha256};
use crate::secrets::assert_marker_is_only_in;
use crate::support::{Project, Run};

const CONTENT: &str = "the tool\n";

/// Serves `CONTENT` at any path but one that holds "missing", and lists the paths asked for.
struct Web {
    server: Arc<Server>,
    address: String,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Web {
    fn start() -> Self {
        let (server, asked) = (Arc::new(Server::http("127.0.0.1:0").unwrap()), Arc::<Mutex<Vec<String>>>::default());
        let web = Self { address: server.server_addr().to_string(), server: server.clone(), asked: asked.clone() };
        thread::spawn(move || {
            for request in server.incoming_requests() {
                asked.lock().unwrap().push(request.url().to_owned());
                let status = if request.url().contains("missing") { 404 } else { 200 };
                request.respond(Response::from_string(CONTENT).with_status_code(status)).unwrap();
            }
        });
        web
    }

    fn asked(&self) -> Vec<String> {
        let mut asked = std::mem::take(&mut *self.asked.lock().unwrap());
        asked.sort();
        asked
    }
}

impl Drop for Web {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn with_downloads(downloads: &[(&str, &str, &str)]) -> Project {
    let project = release();
    let lines =
        downloads.iter().map(|(path, url, digest)| format!("- {{path: \"{path}\", url: \"{url}\", {digest}}}\n"));
    project.package("tool", &format!("dependencies: [boshpack]\ndownloads:\n{}", lines.collect::<String>()));
    project.file("packages/tool/packaging", "cp -r . \"$BOSH_INSTALL_TARGET\"\n");
    project
}

fn right() -> String {
    format!("sha256: {}", sha256(CONTENT))
}

/// Runs the package's script as an agent does.
fn compile(project: &Project, arguments: &str) -> Run {
    for (name, entry) in project.packed(&project.build(arguments), "tool") {
        project.file(&format!("../compile/{name}"), entry.content);
    }
    let mut bash = project.command("bash");
    Run::of(
        bash.args(["-x", "packaging"])
            .current_dir(project.path("../compile"))
            .env("BOSH_INSTALL_TARGET", "../installed"),
    )
}

#[test]
#[ignore = "needs curl"]
fn the_generated_script_fetches_and_checks_each_download() {
    let web = Web::start();
    let (awkward, sha512) =
        ("-dir/it's $(touch hacked) `x`", format!("sha512: {}", hex::encode(Sha512::digest(CONTENT))));
    let url = |path| format!("http://{}/{path}", web.address);
    let project = with_downloads(&[("tool.bin", &url("a?v=[1]&w=$x"), &right()), (awkward, &url("b"), &sha512)]);
    assert_eq!(project.build("--offline")["packages"][1]["dependencies"], serde_json::json!([]));
    assert!(web.asked().is_empty());

    compile(&project, "").succeeds();
    assert_eq!(web.asked(), ["/a?v=[1]&w=$x", "/b"]);
    assert_eq!([project.read("../installed/tool.bin"), project.read(&format!("../installed/{awkward}"))], [CONTENT; 2]);
    assert!(!project.path("../compile/hacked").exists());
}

#[test]
#[ignore = "needs curl"]
fn the_generated_script_stops_at_a_wrong_digest_or_a_missing_file() {
    let web = Web::start();
    let wrong = format!("sha256: {}", sha256("other"));
    for (path, digest, said) in [("a", &wrong, "but the package's spec says"), ("missing", &right(), "cannot download")]
    {
        let project = with_downloads(&[("tool.bin", &format!("http://{}/{path}", web.address), digest)]);
        compile(&project, "").fails_with(&[said]);
        assert!(!project.path("../installed").exists() && !project.path("../compile/tool.bin").exists());
    }
}

#[test]
fn embedding_downloads_once_and_needs_no_network_to_compile() {
    let web = Web::start();
    let sha512 = format!("sha512: {}", hex::encode(Sha512::digest(CONTENT)));
    let url = |path| format!("http://{}/{path}", web.address);
    let project = with_downloads(&[("a.bin", &url("a"), &right()), ("deep/b.bin", &url("b"), &sha512)]);
    project.run("release build --embed-downloads --offline").fails_with(&["'a.bin'", "'deep/b.bin'", "offline"]);

    let built = project.build("--embed-downloads");
    assert_eq!(web.asked(), ["/a", "/b"]);
    assert_eq!(names(&project.packed(&built, "tool")), ["a.bin", "deep/b.bin", "packaging"]);
    compile(&project, "--embed-downloads --offline --rebuild").succeeds();
    assert_eq!(project.read("../installed/deep/b.bin"), CONTENT);
    assert!(web.asked().is_empty());

    for file in files_in(&project.cache().join("downloads")) {
        std::fs::write(file, "rotten").unwrap();
    }
    assert_eq!(project.build("--embed-downloads"), built);
    assert_ne!(field(&project.build(""), "tool", "fingerprint"), field(&built, "tool", "fingerprint"));
}

#[test]
fn embedding_refuses_a_wrong_digest_or_a_missing_file() {
    let web = Web::start();
    let url = |path| format!("http://{}/{path}", web.address);
    let project =
        with_downloads(&[("a", &url("a"), &format!("sha256: {}", sha256("other"))), ("b", &url("missing"), &right())]);
    project.run("release build --embed-downloads").fails_with(&[
        &sha256(CONTENT),
        &sha256("other"),
        "404",
        "tool/spec:4",
    ]);
    assert_eq!(web.asked(), ["/a", "/a", "/a", "/missing"]);
    assert!(files_in(&project.cache().join("downloads")).is_empty());
}

#[test]
fn a_mirror_for_one_host_outranks_the_one_for_all() {
    let web = Web::start();
    let sha512 = format!("sha512: {}", hex::encode(Sha512::digest(CONTENT)));
    let project =
        with_downloads(&[("a", "http://127.0.0.2:9/v1/a", &right()), ("b", "http://127.0.0.3:9/v2/b?q", &sha512)]);
    let mirrors =
        format!("--download-mirror 127.0.0.3=http://{0}/own/ --download-mirror http://{0}/all/{{host}}", web.address);
    let script =
        String::from_utf8(project.packed(&project.build(&mirrors), "tool").remove("packaging").unwrap().content)
            .unwrap();
    let paths = ["/all/127.0.0.2/v1/a", "/own/v2/b?q"];
    assert!(paths.iter().all(|path| script.contains(&format!("'http://{}{path}'", web.address))), "{script}");
    project.build(&format!("{mirrors} --embed-downloads"));
    assert_eq!(web.asked(), paths);
}

#[test]
fn a_mirrors_password_reaches_neither_the_release_nor_a_message() {
    let web = Web::start();
    let project = with_downloads(&[("a", "http://127.0.0.2:9/missing", &right())]);
    let build = format!("release build --download-mirror http://user:hunter2@{}", web.address);
    project.run(&build).fails_with(&["holds credentials"]).never_shows("hunter2");
    project.run(&format!("{build} --embed-downloads --verbose")).fails_with(&["404"]).never_shows("hunter2");
    project
        .run("release build --download-mirror ftp://user:hunter2@127.0.0.1")
        .fails_with(&["https://"])
        .never_shows("hunter2");

    let project = with_downloads(&[("a", "http://127.0.0.2:9/a", &right())]);
    project.run(&format!("{build} --embed-downloads --verbose")).succeeds().never_shows("hunter2");
    assert_marker_is_only_in(&project, &[]);
}

#[test]
fn faulty_downloads_are_all_reported() {
    let url = "http://127.0.0.1:9/a";
    let project = with_downloads(&[
        ("../a", url, &right()),
        ("b", "file:///a", &right()),
        ("c", url, "sha256: abc"),
        ("d", url, "sha265: abc"),
    ]);
    project.run("release build").fails_with(&[
        "'../a' leaves the package",
        "must start with https://",
        "64 hex digits",
        "'sha256'?",
    ]);
    with_downloads(&[("packaging", url, &right())]).run("release build").fails_with(&["two things at 'packaging'"]);
    project.package("tool", &format!("downloads: [{{path: a, url: '{url}', {}}}]", right()));
    project.run("release build").fails_with(&["add 'boshpack' to its 'dependencies'"]);
}
