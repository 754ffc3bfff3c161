//! A plan is rendered from properties, so its values are secrets, and no log may hold one.

use tiny_http::{Response, Server};

use crate::agent::{DrainAnswer, Job};
use crate::servers::free_port;

const MARKER: &str = "7310642";

/// Drain fails with each of `phrases`, and neither its output nor its log has the marker.
#[track_caller]
fn assert_refused_discreetly(job: &Job, phrases: &[&str]) {
    job.run("drain").refused(phrases).never_shows(MARKER);
    let log = job.root.read("sys/log/web/drain.log");
    assert!(log.contains("drain failed") && !log.contains(MARKER), "{log}");
}

fn drain(step: &str) -> Job {
    Job::with_plan(&format!("drain:\n- {}", step.replace("SECRET", MARKER)))
}

#[test]
fn a_mistake_in_the_plan_gives_its_place_and_not_its_value() {
    for (step, expected) in [
        ("command: {run: mysql -pSECRET}", "a sequence"),
        ("command: {run: 'a, expected \"SECRET`'}", "a sequence"),
        ("command: mysql -pSECRET", "struct Command"),
        ("mysql -pSECRET", "one of `http`"),
        ("http: {url: 'http://x', status: SECRET}", "u16"),
        ("http: {url: 'http://x', contains: a,SECRET}", "one of `url`"),
        ("http: {url: 'http://x', tls: keySECRET}", "struct Tls"),
        ("signal: {pidfile: x, signal: SIGSECRET}", "one of `TERM`"),
        ("file: {path: x, absent: SECRET}", "a boolean"),
    ] {
        assert_refused_discreetly(&drain(step), &["hooks.yml", "line 2", &format!("expected {expected}")]);
    }
}

#[test]
fn a_command_that_repeats_its_arguments_has_them_masked() {
    for argument in ["pwSECRET", "--password=SECRET", "-pSECRET==", "PASSWORD=SECRET", "-----SECRET"] {
        let script = r#"echo "cannot read $0 with $1, ${1#*=} or ${1#-p}"; exit 1"#;
        let job = drain(&format!("command: {{run: [sh, -c, '{script}', $ROOT, '{argument}'], once: true}}"));
        assert_refused_discreetly(&job, &[&format!("cannot read {} with", job.root.root().display()), "<redacted>"]);
    }
}

#[test]
fn an_answer_that_repeats_the_query_or_the_token_has_them_masked() {
    let server = Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}/up?a=1&key=kSECRET", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let token = request.headers().iter().find(|header| header.field.equiv("authorization")).unwrap();
            let page = format!("no page {} for {}", request.url(), token.value);
            let _ = request.respond(Response::from_string(page).with_status_code(404));
        }
    });
    let job = drain(&format!("http: {{url: '{url}', token-file: $ROOT/token, timeout: 2s}}"));
    job.root.file("token", format!("t{MARKER}"));
    assert_refused_discreetly(&job, &["no page /up?a=1&key=<redacted> for Bearer <redacted>"]);
}

#[test]
fn a_secret_given_in_place_of_its_file_is_not_quoted() {
    let url = "url: 'https://127.0.0.1:9', timeout: 1s";
    assert_refused_discreetly(&drain(&format!("http: {{{url}, token-file: tSECRET}}")), &["`token-file`"]);
    let job = drain(&format!("http: {{{url}, tls: {{insecure: true, certificate: $ROOT/pem, key: kSECRET}}}}"));
    job.root.file("pem", "");
    assert_refused_discreetly(&job, &["`key`"]);
}

#[test]
fn a_kubeconfigs_credentials_stay_out_of_the_log() {
    let job = drain("kubernetes-drain: {kubeconfig: $ROOT/kubeconfig, selector: a=b, unreachable-timeout: 1s}");
    let kubeconfig = format!(
        "current-context: c\ncontexts: [{{name: c, context: {{cluster: c, user: u}}}}]\n\
         clusters: [{{name: c, cluster: {{server: 'http://me:{MARKER}@127.0.0.1:{}'}}}}]\n\
         users: [{{name: u, user: {{token: t{MARKER}}}}}]\n",
        free_port()
    );
    job.root.file("kubeconfig", &kubeconfig);
    assert_refused_discreetly(&job, &["API server http://127.0.0.1:", "unreachable"]);
    job.root.file("kubeconfig", &kubeconfig[..kubeconfig.len() - 4]);
    assert_refused_discreetly(&job, &["not a valid kubeconfig"]);
}
