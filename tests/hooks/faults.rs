//! Answers that a real API server cannot be made to give on cue, from a scripted one.

use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};
use tiny_http::{Response, Server};

use crate::agent::{DrainAnswer, Job};

type Answer = Option<(u16, Value)>;

/// A job whose API server answers each "METHOD URL" by `script`, where `None` is no reply at all. It refuses watches,
/// as kubo's role does. Also gives the requests as they come.
fn scripted(settings: &str, mut script: impl FnMut(&str) -> Answer + Send + 'static) -> (Job, Receiver<String>) {
    let server = Server::http("127.0.0.1:0").unwrap();
    let common = format!("kubeconfig: $ROOT/kubeconfig, selector: bosh.id=1, {settings}");
    let job = Job::with_plan(&format!(
        "drain: [kubernetes-drain: {{{common}}}]\npost-start: [kubernetes-node-ready: {{{common}}}]"
    ));
    crate::servers::write_certificates(&job.root.root());
    job.root.file(
        "kubeconfig",
        crate::control_plane::kubeconfig(&format!("http://{}", server.server_addr()), "ca.pem", "token"),
    );
    let (record, requests) = channel();
    std::thread::spawn(move || {
        let mut unanswered = Vec::new();
        for request in server.incoming_requests() {
            let line = format!("{} {}", request.method(), request.url());
            let answer = if line.contains("watch=true") { failure(403) } else { script(&line) };
            let _ = record.send(line);
            match answer {
                Some((code, body)) => {
                    drop(request.respond(Response::from_string(body.to_string()).with_status_code(code)))
                }
                None => unanswered.push(request),
            }
        }
    });
    (job, requests)
}

fn failure(code: u16) -> Answer {
    Some((code, json!({"kind": "Status", "code": code, "message": "scripted failure"})))
}

fn list(items: &[Value], next_page: &str) -> Answer {
    Some((200, json!({"metadata": {"resourceVersion": "1", "continue": next_page}, "items": items})))
}

fn node(ready: &str) -> Value {
    let conditions = [json!({"type": "Ready", "status": ready})];
    json!({"metadata": {"name": "node", "uid": "node"}, "spec": {"unschedulable": true}, "status": {"conditions": conditions}})
}

fn pod(name: &str) -> Value {
    json!({"metadata": {"name": name, "namespace": "shop", "uid": name}})
}

#[test]
fn post_start_waits_through_503_and_not_ready() {
    let mut answers = vec![list(&[node("False")], ""), failure(429), failure(503)];
    let (job, _) = scripted("", move |_| answers.pop().unwrap_or_else(|| list(&[node("True")], "")));
    job.run("post-start").succeeds().says(&["HTTP 503", "HTTP 429", "Ready=False", "is Ready"]);
}

#[test]
fn evictions_that_are_refused_or_never_answered_end_at_the_deadline_with_nothing_deleted() {
    for (answer, complaint) in [(failure(429), "scripted failure"), (None, "no answer to its eviction")] {
        let (job, requests) = scripted("timeout: 2s", move |request| match request {
            _ if request.starts_with("POST") => answer.clone(),
            _ if request.contains("/pods") => list(&[pod("web")], ""),
            _ => list(&[node("True")], ""),
        });
        job.pre_stop(&["VM", "INSTANCE"]);
        job.run("drain").refused(&["gave up after 2s", &format!("shop/web: {complaint}")]);
        assert_eq!(requests.try_iter().find(|request| request.starts_with("DELETE")), None);
    }
}

#[test]
fn lists_afresh_when_a_page_has_expired() {
    let mut pages =
        vec![list(&[pod("third")], ""), list(&[pod("second")], "more"), failure(410), list(&[pod("first")], "old")];
    let (job, _) = scripted("force: false", move |request| {
        if request.contains("/pods") { pages.pop().flatten() } else { list(&[node("True")], "") }
    });
    job.run("drain").refused(&["shop/second", "shop/third"]).never_shows("shop/first");
}
