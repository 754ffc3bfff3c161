//! A web service of real pods, the one image that they run, and a client that keeps calling it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Stdio};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::cluster::Cluster;
use crate::instance::Instance;
use crate::servers::{eventually, on_path};

/// Serves as the pause image too.
pub const IMAGE: &str = "registry.test/busybox:1";
pub const URL: &str = "http://10.100.200.80/";

fn tar_of(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o755);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        archive.append_data(&mut header, name, *content).unwrap();
    }
    archive.into_inner().unwrap()
}

/// Writes the pods' image into `folder`.
pub fn write_image(folder: &Path) {
    let busybox = fs::read(on_path("busybox.static")).unwrap();
    let idle = ["/busybox", "sh", "-c", "trap exit TERM; /busybox sleep 99999 & wait"];
    let config = json!({"Cmd": idle, "Env": ["PATH=/"]});
    write_archive(&folder.join("busybox.tgz"), IMAGE, &[("busybox", &busybox)], &config);
}

/// Writes an image of one layer, as `docker save | gzip` would.
pub fn write_archive(path: &Path, name: &str, files: &[(&str, &[u8])], config: &Value) {
    let layer = tar_of(files);
    let config = json!({
        "architecture": "amd64",
        "os": "linux",
        "config": config,
        "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{}", hex::encode(Sha256::digest(&layer)))]},
    });
    let manifest = json!([{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]);
    let (config, manifest) = (config.to_string(), manifest.to_string());
    let image =
        tar_of(&[("layer.tar", &layer), ("config.json", config.as_bytes()), ("manifest.json", manifest.as_bytes())]);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut gzip = GzEncoder::new(File::create(path).unwrap(), Compression::none());
    std::io::Write::write_all(&mut gzip, &image).unwrap();
    gzip.finish().unwrap();
}

/// Starts `replicas` pods that answer with their Node's name, under a budget of one at a time. Each goes on serving for
/// `linger` seconds after it is told to stop, while the Service forgets it.
pub fn deploy(cluster: &Cluster, replicas: usize, linger: u32) {
    let serve =
        "trap exit TERM; /busybox mkdir -p /www; echo $NODE > /www/index.html; /busybox httpd -f -h /www & wait";
    let objects = format!(
        "apiVersion: apps/v1
kind: Deployment
metadata: {{name: web}}
spec:
  replicas: {replicas}
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata: {{labels: {{app: web}}}}
    spec:
      terminationGracePeriodSeconds: 600
      topologySpreadConstraints:
      - {{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor,
         labelSelector: {{matchLabels: {{app: web}}}}}}
      containers:
      - name: web
        image: {IMAGE}
        command: [/busybox, sh, -c, '{serve}']
        env: [{{name: NODE, valueFrom: {{fieldRef: {{fieldPath: spec.nodeName}}}}}}]
        startupProbe: {}
        lifecycle: {{preStop: {{sleep: {{seconds: {linger}}}}}}}
---
apiVersion: v1
kind: Service
metadata: {{name: web}}
spec: {{clusterIP: 10.100.200.80, selector: {{app: web}}, ports: [port: 80]}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{name: one-at-a-time}}
spec: {{maxUnavailable: 1, selector: {{matchLabels: {{app: web}}}}}}",
        if linger > 0 { "{tcpSocket: {port: 80}, periodSeconds: 1, failureThreshold: 300}" } else { "null" }
    );
    cluster.apply(&objects);
    await_replicas(cluster, replicas);
}

#[track_caller]
pub fn await_replicas(cluster: &Cluster, replicas: usize) {
    eventually(|| {
        let pods = cluster.try_kubectl("get pods --selector app=web --no-headers")?;
        let serving = pods.lines().filter(|pod| pod.contains("1/1") && pod.contains("Running")).count();
        if serving == replicas && pods.lines().count() == replicas { Ok(()) } else { Err(pods) }
    });
}

/// The names of the web pods on a Node that have not been told to stop.
pub fn pods_on(cluster: &Cluster, node: &Instance) -> Vec<String> {
    let list = cluster.get(&format!("pods --selector app=web --field-selector spec.nodeName={}", node.ip));
    let metadata = list["items"].as_array().unwrap().iter().map(|pod| &pod["metadata"]);
    metadata
        .filter(|pod| pod["deletionTimestamp"].is_null())
        .map(|pod| pod["name"].as_str().unwrap().to_owned())
        .collect()
}

/// Waits until `call` has had an answer from a pod on each of `nodes`.
#[track_caller]
pub fn await_answers_from(nodes: &[Instance], mut call: impl FnMut() -> Result<String, String>) {
    let mut silent: BTreeSet<_> = nodes.iter().map(|node| node.ip.as_str()).collect();
    eventually(|| {
        silent.remove(call()?.trim());
        if silent.is_empty() { Ok(()) } else { Err(format!("no answer from {silent:?}")) }
    });
}

pub fn call_from(node: &Instance) -> Result<String, String> {
    let run = crate::support::Run::of(&mut node.command(&[
        "curl",
        "--fail",
        "--silent",
        "--show-error",
        "--max-time",
        "5",
        URL,
    ]));
    if run.code == Some(0) { Ok(run.stdout) } else { Err(run.stderr) }
}

/// Calls the Service from an instance again and again, with no retries.
pub struct Client(Child);

impl Client {
    pub fn start(node: &Instance) -> Client {
        let script = format!(
            "until read -r -t 0.1 || [ $? = 1 ]; do curl --fail --silent --show-error --max-time 30 {URL} 2>&1 || date +%T; done"
        );
        Client(node.command(&["bash", "-c", &script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
    }

    #[track_caller]
    pub fn assert_no_failures(self) {
        let answers = String::from_utf8(self.0.wait_with_output().unwrap().stdout).unwrap();
        let (served, failed): (Vec<_>, Vec<_>) = answers.lines().partition(|line| line.starts_with("10.0.0."));
        assert_eq!(failed, [""; 0], "of {} requests", served.len() + failed.len());
        assert!(served.len() >= 20, "only {} requests were made", served.len());
        println!("{} requests, none failed", served.len());
    }
}
