//! The forms that a kubeconfig takes.

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tiny_http::{Response, Server};

use crate::agent::{DrainAnswer, Job};
use crate::control_plane::ControlPlane;
use crate::support::Run;

/// Drains a Node that is not there, which takes one request.
fn drain_with(cluster: Value, user: Value, files: &[(&str, &str)]) -> Run {
    let job = Job::with_plan(
        "drain: [kubernetes-drain: {kubeconfig: $ROOT/k/config, selector: 'a in (b)', unreachable-timeout: 20s}]",
    );
    let config = json!({
        "apiVersion": "v1",
        "current-context": "wanted",
        "contexts": [{"name": "other", "context": {"cluster": "none"}}, {"name": "wanted", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": cluster}],
        "users": [{"name": "nobody", "user": null}, {"name": "u", "user": user}],
    });
    job.root.file("k/config", config.to_string());
    files.iter().for_each(|(name, content)| _ = job.root.file(&format!("k/{name}"), content));
    job.run("drain")
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn the_authority_and_the_token_may_be_inline_or_in_files_beside_it() {
    let plane = ControlPlane::shared();
    let (server, ca) =
        (format!("https://127.0.0.1:{}", plane.port), fs::read_to_string(plane.folder.join("ca.pem")).unwrap());
    for (cluster, user) in [
        (json!({"server": server, "certificate-authority-data": STANDARD.encode(&ca)}), json!({"token": "drain"})),
        (json!({"server": format!("{server}/"), "certificate-authority": "ca.pem"}), json!({"tokenFile": "token"})),
        (json!({"server": server, "insecure-skip-tls-verify": true}), json!({"token": "drain", "exec": null})),
    ] {
        drain_with(cluster, user, &[("ca.pem", &ca), ("token", "drain\n")]).drained().says(&["no Node matches"]);
    }
    drain_with(json!({"server": server, "insecure-skip-tls-verify": true}), json!({"token": "wrong"}), &[])
        .refused(&["HTTP 401"]);
}

#[test]
fn a_path_in_the_servers_url_and_a_password_are_used() {
    let proxy = Server::http("127.0.0.1:0").unwrap();
    let cluster = json!({"server": format!("http://{}/clusters/one", proxy.server_addr())});
    let seen = std::thread::spawn(move || {
        let request = proxy.recv().unwrap();
        let authorization = request.headers().iter().find(|header| header.field.equiv("authorization")).unwrap();
        let seen = format!("{} {}", authorization.value, request.url());
        request.respond(Response::from_string(r#"{"items": []}"#)).unwrap();
        seen
    });
    drain_with(cluster, json!({"username": "u", "password": "p"}), &[]).drained();
    assert!(seen.join().unwrap().starts_with("Basic dTpw /clusters/one/api/v1/nodes?labelSelector=a+in+%28b%29&"));
}

#[test]
fn a_way_to_sign_in_that_is_not_supported_is_refused_by_name() {
    let cluster = json!({"server": "https://127.0.0.1:9", "insecure-skip-tls-verify": true});
    for key in ["exec", "auth-provider", "as"] {
        drain_with(cluster.clone(), json!({key: {"name": "x"}}), &[]).refused(&[&format!("`{key}` is not supported")]);
    }
    drain_with(cluster, json!({"client-key-data": STANDARD.encode("x")}), &[]).refused(&["must be given together"]);
}
