//! `--fetch`, against a web server on loopback.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Barrier, Mutex};
use std::thread;

use proptest::prelude::*;
use sha2::Digest;

use crate::shop::{self, MANIFEST, shop, verdicts};
use crate::support::{Project, Run, seeded};

/// What the server does wrong, once.
#[derive(Clone)]
enum Mishap {
    Status(u16),
    HangsUpHalfway,
    FlipsAByte,
    /// Answers only when another request has come too.
    Waits(Arc<Barrier>),
}

#[derive(Default)]
struct Site {
    /// The head of each request.
    requests: Vec<String>,
    /// By file, the last first.
    mishaps: HashMap<String, Vec<Mishap>>,
}

/// Serves the files of a project. It writes HTTP by hand, so as to break off an answer.
struct Server {
    address: String,
    site: Arc<Mutex<Site>>,
}

impl Server {
    fn new(project: &Project) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap().to_string(), site: Arc::default() };
        let (root, site) = (project.root(), server.site.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (root, site) = (root.clone(), site.clone());
                thread::spawn(move || answer(stream, root, &site));
            }
        });
        server
    }

    fn requests(&self) -> Vec<String> {
        self.site.lock().unwrap().requests.clone()
    }

    fn plan(&self, file: &str, mishaps: &[Mishap]) {
        self.site.lock().unwrap().mishaps.insert(file.to_owned(), mishaps.to_vec());
    }

    /// Builds the release in the folder `name`, and gives its entry for a manifest.
    fn publish(&self, project: &Project, name: &str, version: &str) -> String {
        let file = format!("{name}-{version}.tgz");
        project.run(&format!("release build --dir {name} --version {version} --tarball {file}")).succeeds();
        fs::remove_dir_all(project.home().join(".cache/boshpack/archives")).unwrap();
        let digest = hex::encode(sha2::Sha256::digest(fs::read(project.path(&file)).unwrap()));
        format!(
            "{{name: {name}, version: '{version}', url: 'http://{}/{file}', sha1: 'sha256:{digest}'}}",
            self.address
        )
    }
}

fn answer(mut stream: TcpStream, root: PathBuf, site: &Mutex<Site>) {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head = lines.collect::<Vec<_>>().join("\n");
    let file = head.split([' ', '?']).nth(1).unwrap().rsplit('/').next().unwrap().to_owned();
    let mishap = {
        let mut site = site.lock().unwrap();
        site.requests.push(head);
        site.mishaps.get_mut(&file).and_then(Vec::pop)
    };
    let (mut status, mut body) = fs::read(root.join(file)).map_or((404, Vec::new()), |body| (200, body));
    let length = body.len();
    match mishap {
        Some(Mishap::Status(code)) => status = code,
        Some(Mishap::HangsUpHalfway) => body.truncate(length / 2),
        Some(Mishap::FlipsAByte) => body[length / 2] ^= 1,
        Some(Mishap::Waits(other)) => drop(other.wait()),
        None => {}
    }
    let head = format!("HTTP/1.1 {status} X\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n");
    let _ = stream.write_all(&[head.as_bytes(), &body].concat());
}

fn pin(project: &Project, file: &str, release: &str) {
    project.file(file, MANIFEST.replace("{name: demo, version: latest}", release));
}

/// The shop, pinned to version 1 of its release, and that release's entry.
fn published() -> (Project, Server, String) {
    let project = shop();
    let server = Server::new(&project);
    let entry = server.publish(&project, "demo", "1");
    pin(&project, "shop.yml", &entry);
    (project, server, entry)
}

fn check(project: &Project) -> Run {
    project.run("deployment check shop.yml --fetch")
}

fn cached_files(project: &Project) -> Vec<PathBuf> {
    let files = fs::read_dir(project.home().join(".cache/boshpack/archives"));
    files.into_iter().flatten().map(|file| file.unwrap().path()).collect()
}

#[test]
fn only_the_flag_reaches_the_network_and_only_once() {
    let (project, server, _) = published();
    project.run("deployment check shop.yml").fails_with(&["release 'demo' was not given", "with --fetch"]);
    project.run("deployment check shop.yml --fetch --release demo-1.tgz").succeeds();
    assert_eq!(server.requests().len(), 0);
    check(&project).succeeds().says(&["Downloaded release 'demo' 1 from 127.0.0.1"]);
    let given = project.run("deployment render shop.yml --release demo-1.tgz").succeeds();
    assert_eq!(project.run("deployment render shop.yml --fetch").succeeds().stdout, given.stdout);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_bumped_version_is_all_that_a_diff_needs() {
    let (project, server, _) = published();
    shop::package(&project, "demo", "library", "[]", "2");
    pin(&project, "new.yml", &server.publish(&project, "demo", "2"));
    for given in ["", "--release demo-1.tgz", "--release demo", "--releases ."] {
        let run = project.run(&format!("deployment diff shop.yml new.yml --fetch --strict {given}")).succeeds();
        assert_eq!(verdicts(&run.prints(&["because library changes"])), ["db/0-1: restart"], "{given}");
    }
    assert_eq!(server.requests().len(), 2);
    let run = project.run("deployment diff shop.yml --fetch --new-release demo").succeeds();
    assert_eq!(verdicts(&run), ["db/0-1: restart"], "a release that is named for one state is never replaced");
}

#[test]
fn the_cache_keeps_no_packages() {
    let project = shop();
    let server = Server::new(&project);
    let noise: String = (0..8000u32).map(|n| hex::encode(sha2::Sha256::digest(n.to_le_bytes()))).collect();
    shop::package(&project, "demo", "library", "[]", &noise);
    pin(&project, "shop.yml", &server.publish(&project, "demo", "1"));
    check(&project).succeeds();
    let [cached] = &cached_files(&project)[..] else { panic!("one file is cached") };
    assert!(fs::metadata(cached).unwrap().len() < 20_000);
    assert!(fs::metadata(project.path("demo-1.tgz")).unwrap().len() > 200_000);
}

#[test]
fn digests_are_read_as_bosh_reads_them() {
    let (project, _server, entry) = published();
    let tarball = fs::read(project.path("demo-1.tgz")).unwrap();
    let (start, _) = entry.split_once("sha1:").unwrap();
    let (sha1, wrong) = (hex::encode(sha1::Sha1::digest(&tarball)), "0".repeat(40));
    let sha512 = hex::encode(sha2::Sha512::digest(&tarball));
    for (digest, fault) in [
        (sha1.clone(), None),
        (format!("sha1:{sha1};md5:abc;"), None),
        (format!("{wrong};sha512:{sha512}"), None),
        (format!("{sha1};sha256:{}", "0".repeat(64)), Some("what arrived has the digest sha256:")),
        (format!("{sha1};sha256:abc"), Some("its 'sha1' is neither")),
        (format!("{sha1};{wrong}"), Some("its 'sha1' is neither")),
        (wrong, Some("what arrived has the digest")),
        ("abc".to_owned(), Some("its 'sha1' is neither")),
    ] {
        pin(&project, "shop.yml", &format!("{start}sha1: '{digest}'}}"));
        match fault {
            None => check(&project).succeeds(),
            Some(fault) => check(&project).fails_with(&[fault, "shop.yml:2:"]),
        };
    }
}

#[test]
fn what_cannot_be_fetched_says_why() {
    let (project, server, entry) = published();
    let (start, _) = entry.split_once(", sha1:").unwrap();
    project.file("page.html", "<html>");
    let page = hex::encode(sha1::Sha1::digest("<html>"));
    for (release, fault) in [
        (format!("{start}}}"), "it has no 'sha1'"),
        ("{name: demo, version: '1'}".to_owned(), "it has no 'url'"),
        (entry.replace("http:", "git+http:"), "must start with https://"),
        (entry.replace("demo-1", "((file))"), "variable 'file'"),
        (entry.replace("demo-1", "gone"), "Not Found (404)"),
        (format!("{}, sha1: {page}}}", start.replace("demo-1.tgz", "page.html")), "not a sound tarball"),
    ] {
        pin(&project, "shop.yml", &release);
        check(&project).fails_with(&[fault, "shop.yml:2:"]);
    }
    assert_eq!((server.requests().len(), cached_files(&project).len()), (2, 0));
    pin(&project, "shop.yml", &entry.replace("'1'", "'2'"));
    check(&project).fails_with(&["the 'sha1' of release 'demo' 2 is that of release 'demo' 1"]);
}

#[test]
fn a_download_that_goes_wrong_is_tried_again() {
    let (project, server, _) = published();
    server.plan("demo-1.tgz", &[Mishap::FlipsAByte, Mishap::Status(503), Mishap::HangsUpHalfway]);
    check(&project).fails_with(&["cannot download release 'demo' 1", "what arrived has the digest", "tried 3 times"]);
    assert_eq!(cached_files(&project).len(), 0);
    server.plan("demo-1.tgz", &[Mishap::HangsUpHalfway, Mishap::FlipsAByte]);
    check(&project).succeeds().says(&["Trying again"]);
}

#[test]
fn an_addon_that_applies_is_fetched_beside_the_rest() {
    let (project, server, _) = published();
    project.file("agent/config/final.yml", "name: agent");
    shop::job(&project, "agent", "watch", "", "conf.txt", "watching");
    let entry = server.publish(&project, "agent", "3");
    let unused = entry.replace("agent", "unused");
    let addons = "[{name: a, jobs: [{name: watch, release: agent}]}, \
        {name: b, jobs: [{name: x, release: unused}], include: {deployments: [other]}}]";
    project.file("runtime.yml", format!("releases: [{entry}, {unused}]\naddons: {addons}"));
    let both = [Mishap::Waits(Arc::new(Barrier::new(2)))];
    server.plan("demo-1.tgz", &both);
    server.plan("agent-3.tgz", &both);
    let run = project.run("deployment render shop.yml --fetch --runtime-config runtime.yml --parallel 2");
    run.succeeds().prints(&["watching"]);
    assert_eq!(server.requests().len(), 2);
    project
        .file("shop.yml", project.read("shop.yml").replace("releases: [", "releases: [{name: agent, version: '3'}, "));
    project.run("deployment render shop.yml --fetch --runtime-config runtime.yml").succeeds().prints(&["watching"]);
}

#[test]
fn a_linked_deployment_needs_only_the_releases_that_share_a_link() {
    let (project, server, entry) = published();
    let (head, web) = MANIFEST.split_once("- name: web").unwrap();
    let shares = head.replace("    properties: {port", "    provides: {conn: {shared: true}}\n    properties: {port");
    let releases = format!("{entry}, {}", entry.replace("demo", "unused"));
    let other = shares.replace("name: shop", "name: data").replace("{name: demo, version: latest}", &releases);
    project.file("data.yml", other + "  - {name: x, release: unused}\n");
    shop::release(&project, "front");
    let own = format!(
        "{}- name: web{web}    consumes: {{store: {{deployment: data, from: conn}}}}\n",
        head.split("- name: db").next().unwrap()
    );
    project.file("shop.yml", own.replace("demo", "front"));
    let run = project.run("deployment render shop.yml --fetch --release front=front --linked data.yml");
    run.succeeds().prints(&["port=5432"]);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn credentials_in_a_url_are_sent_and_never_shown() {
    let (project, server, entry) = published();
    let secret = entry.replace("http://", "http://me:((token))@").replace("/demo-1.tgz", "/MARKER/demo-1.tgz?k=MARKER");
    for release in [secret.replace("demo-1", "gone"), secret.replace("@", "@["), secret] {
        pin(&project, "shop.yml", &release);
        project.run("deployment check shop.yml --fetch --verbose --json -v token=MARKER").never_shows("MARKER");
    }
    assert!(server.requests()[1].contains("authorization: Basic bWU6TUFSS0VS"), "{:?}", server.requests());
    assert!(!String::from_utf8_lossy(&fs::read(&cached_files(&project)[0]).unwrap()).contains("MARKER"));
}

#[test]
fn a_name_in_the_cache_that_leads_to_another_release_is_not_believed() {
    let (project, server, _) = published();
    shop::package(&project, "demo", "library", "[]", "2");
    pin(&project, "new.yml", &server.publish(&project, "demo", "2"));
    let diff = || project.run("deployment diff shop.yml new.yml --fetch").succeeds().stdout;
    let sound = diff();
    let names = fs::read_dir(project.home().join(".cache/boshpack/names/=releases")).unwrap();
    let names: Vec<_> = names.map(|name| name.unwrap().path()).collect();
    fs::rename(&names[0], &names[1]).unwrap();
    assert_eq!((diff(), server.requests().len()), (sound, 4));
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn a_damaged_cache_costs_only_a_download(place: prop::sample::Index, is_cut: bool) {
        let (project, server, _) = published();
        let render = || project.run("deployment render shop.yml --fetch").succeeds().stdout;
        let (sound, file) = (render(), cached_files(&project).remove(0));
        let mut bytes = fs::read(&file).unwrap();
        let place = place.index(bytes.len());
        if is_cut { bytes.truncate(place) } else { bytes[place] ^= 0x10 }
        fs::write(&file, bytes).unwrap();
        prop_assert_eq!([render(), render()], [sound.clone(), sound]);
        prop_assert_eq!(server.requests().len(), 2);
    }
}
