//! The two jobs, rendered from properties written for kubo with no links, against a real control plane.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::agent::{BINARY, DrainAnswer, Job};
use crate::control_plane::ControlPlane;
use crate::servers::{Guard, free_port, on_path, until};
use crate::support::{REPOSITORY, Run};

/// Renders a job under a private BOSH root, and points its files at that root and at `plane`.
fn install(plane: &ControlPlane, name: &str, props: &Value, instance: &Value) -> Job {
    let job = Job::with_plan("");
    let (root, folder) = (&job.root, format!("jobs/{name}"));
    root.file("props.json", props.to_string()).file("instance.json", instance.to_string());
    let inputs = ["--props", "props.json", "--instance", "instance.json"];
    root.run_args(&[&["job", "render", name, "--dir", REPOSITORY, "--out", &folder], &inputs[..]].concat()).succeeds();
    for entry in fs::read_dir(root.path(&folder).join("config")).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap().replace("/var/vcap", root.root().to_str().unwrap());
        fs::write(path, text.replace("master.cfcr.internal:8443", &format!("127.0.0.1:{}", plane.port))).unwrap();
    }
    root.symlink("packages/kubernetes/bin/kubectl", on_path("kubectl").to_str().unwrap());
    root.symlink("packages/kubernetes-hooks/bin/boshpack-hooks", BINARY.to_str().unwrap());
    job
}

fn launch(job: &Job, launcher: &str) -> Run {
    let path = job.root.path(launcher);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o750);
    Run::of(&mut job.root.command(path))
}

fn read(plane: &ControlPlane, name: &str) -> String {
    fs::read_to_string(plane.folder.join(name)).unwrap()
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn the_kubelet_jobs_launchers_drain_and_reopen_its_node() {
    let plane = ControlPlane::shared();
    let worker = plane.worker();
    worker.pod("web");
    worker.set_status(
        json!({"conditions": [{"type": "Ready", "status": "True"}, {"type": "NetworkUnavailable", "status": "True"}]}),
    );
    let health = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let props = json!({
        "api-token": "kubelet",
        "drain-api-token": "drain",
        "kubelet-drain-grace-period": "0",
        "kubelet-configuration": {"kind": "KubeletConfiguration", "healthzPort": health.server_addr().to_ip().unwrap().port()},
        "tls": {
            "kubelet": {"certificate": "unused", "private_key": "unused"},
            "kubelet-client-ca": {"certificate": "unused"},
            "kubernetes": {"ca": read(plane, "ca.pem")},
        },
    });
    let job = install(plane, "kubelet", &props, &json!({"id": worker.name, "ip": worker.name}));
    let _kubelet = job.daemon("kubelet", "");
    job.root.file("sys/run/kubernetes/kubelet.pid", job.root.read("pid"));

    launch(&job, "jobs/kubelet/bin/pre-stop").succeeds();
    launch(&job, "jobs/kubelet/bin/drain").drained().never_shows("not running");
    assert!(worker.is_cordoned() && worker.pods().is_empty());

    std::thread::spawn(move || {
        health.incoming_requests().try_for_each(|it| it.respond(tiny_http::Response::empty(200)))
    });
    for launcher in ["post-start", "ensure_kubelet_up_and_running"] {
        launch(&job, &format!("jobs/kubelet/bin/{launcher}")).succeeds();
    }
    assert!(!worker.is_cordoned());
    assert!(worker.node().unwrap()["status"]["conditions"].to_string().contains("NetworkProvidedByBOSH"));
}

#[test]
#[ignore = "needs etcd, kube-apiserver and kube-controller-manager"]
fn the_controller_manager_runs_from_its_bpm_file() {
    // Its controllers would disturb the other tests' objects.
    let plane = ControlPlane::new();
    let props = json!({
        "api-token": "controller",
        "service-account-private-key": read(&plane, "key.pem"),
        "cluster-signing": {"certificate": read(&plane, "cert.pem"), "private_key": read(&plane, "key.pem")},
        "tls": {"kubernetes": {"ca": read(&plane, "ca.pem")}},
        "horizontal-pod-autoscaler": {
            "downscale-delay": "2m", "upscale-delay": "1m", "use-rest-clients": true, "sync-period": "30s", "tolerance": 0.2,
        },
        "k8s-args": {"secure-port": free_port()},
    });
    let job = install(&plane, "kube-controller-manager", &props, &json!({}));
    let bpm: Value = serde_yaml::from_str(&job.root.read("jobs/kube-controller-manager/config/bpm.yml")).unwrap();
    let arguments = bpm["processes"][0]["args"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap());
    let _daemon = Guard::server(&job.root.root(), "kube-controller-manager", arguments);

    launch(&job, "jobs/kube-controller-manager/bin/post-start").succeeds();
    until("its controllers acted", || plane.get("/api/v1/namespaces/default/serviceaccounts/default").is_some());
}
