//! The steps that any job can use.

use std::net::TcpListener;

use tiny_http::{Response, Server};

use crate::agent::{DrainAnswer, Job};
use crate::control_plane::ControlPlane;
use crate::servers::free_port;

fn post_start(step: &str) -> Job {
    Job::with_plan(&format!("post-start:\n- {step}"))
}

/// Gives the answers in turn, and the last one from then on. Returns its address.
fn serve(answers: &'static [(u16, &str)]) -> String {
    let server = Server::http("127.0.0.1:0").unwrap();
    let address = server.server_addr().to_string();
    std::thread::spawn(move || {
        for (request, (status, body)) in
            server.incoming_requests().zip(answers.iter().chain(answers.last().into_iter().cycle()))
        {
            let _ = request.respond(Response::from_string(*body).with_status_code(*status));
        }
    });
    address
}

#[test]
fn http_waits_for_the_status_and_text() {
    let address = serve(&[(503, "starting"), (200, "warming"), (200, "all ok")]);
    let run = post_start(&format!("http: {{url: 'http://{address}/up', contains: ok}}")).run("post-start");
    run.succeeds().says(&["answered 503: starting", "answered 200: warming"]);
    post_start(&format!("http: {{url: 'http://{}', status: 401}}", serve(&[(401, "")]))).run("post-start").succeeds();
}

#[test]
fn http_says_what_it_last_saw_without_the_query() {
    let address = serve(&[(500, "[+]ping ok\n[-]etcd failed")]);
    let run = post_start(&format!("http: {{url: 'http://{address}/up?key=s3cret', timeout: 3s}}")).run("post-start");
    run.refused(&["gave up after 3s", "/up answered 500: [-]etcd failed"]).never_shows("s3cret");
    post_start("http: {url: 'http://me:s3cret@127.0.0.1/'}")
        .run("post-start")
        .refused(&["no user"])
        .never_shows("s3cret");
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn http_checks_the_certificate_and_sends_the_token() {
    let plane = ControlPlane::shared();
    let run = |tls: &str, timeout: &str| {
        let url = format!("https://127.0.0.1:{}/api", plane.port);
        let job =
            post_start(&format!("http: {{url: '{url}', tls: {{{tls}}}, token-file: $ROOT/token, timeout: {timeout}}}"));
        job.root.file("token", "admin");
        job.run("post-start")
    };
    let authority = format!("ca: {}/ca.pem", plane.folder.display());
    run(&authority, "2m").succeeds();
    run("insecure: true", "2m").succeeds();
    run(&format!("{authority}, server-name: other.test"), "4s").refused(&["not valid for name"]);
}

#[test]
fn tcp_waits_for_a_listener() {
    let address = format!("127.0.0.1:{}", free_port());
    post_start(&format!("tcp: {{address: '{address}', timeout: 1s}}")).run("post-start").refused(&["refused"]);
    let job = post_start(&format!("tcp: {{address: '{address}'}}"));
    let waiting = job.start("post-start");
    waiting.await_log("refused");
    let _listener = TcpListener::bind(address).unwrap();
    waiting.finish().succeeds();
}

#[test]
fn file_waits_for_a_file_to_come_or_go() {
    let job = post_start("file: {path: $ROOT/up}\n- file: {path: $ROOT/up, absent: true}");
    let waiting = job.start("post-start");
    waiting.await_log("up does not exist");
    job.root.file("up", "");
    waiting.await_log("up still exists");
    std::fs::remove_file(job.root.path("up")).unwrap();
    waiting.finish().succeeds();
}

#[test]
fn command_is_repeated_until_it_succeeds() {
    let job = post_start("command: {run: [sh, -c, 'echo >> $ROOT/tries; [ $(wc -l < $ROOT/tries) = 3 ]']}");
    job.run("post-start").succeeds();
    assert_eq!(job.root.read("tries"), "\n\n\n");
}

#[test]
fn command_quotes_the_end_of_its_output_and_never_its_arguments() {
    let job = post_start("command: {run: [sh, -c, 'seq 200000; echo no leader; exit 1', s3cret], timeout: 3s}");
    let run = job.run("post-start").refused(&["gave up after 3s", "200000 no leader"]).never_shows("s3cret");
    assert!(run.stderr.len() < 4000);
    post_start("command: {run: [sleep, '600'], timeout: 1s}").run("post-start").refused(&["sleep is still running"]);
}

#[test]
fn command_does_not_wait_for_what_it_leaves_running() {
    post_start("command: {run: [sh, -c, 'while [ -d $ROOT ]; do sleep 1; done &']}").run("post-start").succeeds();
}

#[test]
fn signal_waits_for_the_process_to_exit() {
    let job = Job::with_plan("drain: [signal: {pidfile: $ROOT/pid, signal: USR1, process: web}]");
    let _web = job.daemon("web", "trap 'sleep 0.3; touch finished; exit' USR1");
    job.run("drain").drained();
    assert!(job.root.path("finished").exists());
}

#[test]
fn signal_kills_a_stubborn_process_only_when_asked() {
    let job = Job::with_plan("drain: [signal: {pidfile: $ROOT/pid, timeout: 1s}]");
    let mut web = job.daemon("web", "trap '' TERM");
    job.run("drain").refused(&["is still running"]);
    web.keeps_waiting();
    job.set_plan("drain: [signal: {pidfile: $ROOT/pid, timeout: 1s, then-kill: true}]");
    job.run("drain").drained();
    assert_eq!(web.finish().code, None);
}

#[test]
fn signal_leaves_alone_a_process_that_reused_the_pid() {
    let job = Job::with_plan("drain: [signal: {pidfile: $ROOT/pid, process: web}]");
    job.run("drain").drained().says(&["names no running process"]);
    let mut stranger = job.daemon("stranger", "");
    job.run("drain").drained().says(&["names no running process"]);
    stranger.keeps_waiting();
}

#[test]
fn import_images_names_a_missing_archive() {
    let job = post_start("import-images: {paths: [$ROOT/images], ctr: $ROOT/ctr, address: $ROOT/containerd.sock}");
    job.run("post-start").refused(&["cannot read", "images"]);
}
