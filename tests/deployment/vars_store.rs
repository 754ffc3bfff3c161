//! `--vars-store`: what is generated, and how it is kept.

use std::process::Stdio;

use serde_json::Value as Json;
use x509_parser::prelude::{FromDer, GeneralName, X509Certificate};

use crate::support::{BOSHPACK, Project, Run, bosh_cli};

const CA: &str = "- {name: ca, type: certificate, options: {is_ca: true, common_name: Root, key_length: 2048}}\n";
const LEAF: &str = "- name: leaf\n  type: certificate\n  options: {ca: ca, common_name: ((host)), duration: 2, \
    alternative_names: [10.0.0.1, ((host))], extended_key_usage: [client_auth]}\n";

fn stored(project: &Project) -> Json {
    project.run("deployment int creds.yml --json").succeeds().json()
}

fn der(pem: &Json) -> Vec<u8> {
    pem::parse(pem.as_str().unwrap()).unwrap().into_contents()
}

#[track_caller]
fn assert_leaf_is_signed_by_ca(store: &Json) {
    let (ca, leaf) = (der(&store["ca"]["certificate"]), der(&store["leaf"]["certificate"]));
    let (ca, leaf) = (X509Certificate::from_der(&ca).unwrap().1, X509Certificate::from_der(&leaf).unwrap().1);
    let key = &ca.public_key().subject_public_key;
    aws_lc_rs::signature::UnparsedPublicKey::new(&aws_lc_rs::signature::RSA_PKCS1_2048_8192_SHA256, key)
        .verify(leaf.tbs_certificate.as_ref(), leaf.signature_value.as_ref())
        .unwrap();
    assert_eq!(leaf.issuer().as_raw(), ca.subject().as_raw());
    assert_eq!(store["leaf"]["ca"], store["ca"]["certificate"]);
    assert!(ca.is_ca() && !leaf.is_ca());
}

#[test]
fn generates_each_type_once_and_keeps_the_store_private() {
    let project = Project::new();
    let others =
        "- {name: pw, type: password, options: {length: 70}}\n- {name: r, type: rsa}\n- {name: s, type: ssh}\n";
    project.file("m.yml", format!("key: ((leaf.private_key))\npw: ((pw))\nvariables:\n{CA}{LEAF}{others}"));
    let line = "deployment int m.yml --vars-store creds.yml -v host=a.test";
    let first = project.run(line).succeeds().prints(&["BEGIN RSA PRIVATE KEY", "variables: []"]);
    assert_eq!(project.mode("creds.yml"), 0o600);
    assert_eq!(project.run(line).succeeds().stdout, first.stdout);

    let store = stored(&project);
    assert_leaf_is_signed_by_ca(&store);
    let leaf = der(&store["leaf"]["certificate"]);
    let leaf = X509Certificate::from_der(&leaf).unwrap().1;
    assert_eq!(leaf.subject().to_string(), "C=US, O=Cloud Foundry, CN=a.test");
    assert_eq!(leaf.public_key().parsed().unwrap().key_size(), 3072);
    assert_eq!(leaf.validity().not_after.timestamp() - leaf.validity().not_before.timestamp(), 2 * 86_400);
    let names = &leaf.subject_alternative_name().unwrap().unwrap().value.general_names;
    assert_eq!(names, &[GeneralName::DNSName("a.test"), GeneralName::IPAddress(&[10, 0, 0, 1])]);
    let usage = leaf.extended_key_usage().unwrap().unwrap().value;
    assert!(usage.client_auth && !usage.server_auth);

    let password = store["pw"].as_str().unwrap();
    assert!(password.len() == 70 && password.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()));
    assert!(store["r"]["public_key"].as_str().unwrap().starts_with("-----BEGIN PUBLIC KEY-----\n"));
    assert!(store["s"]["public_key"].as_str().unwrap().starts_with("ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAABAQ"));
    assert_eq!(store["s"]["public_key_fingerprint"].as_str().unwrap().split(':').count(), 16);
    assert_ne!(store["r"]["private_key"], store["s"]["private_key"]);
}

#[test]
fn a_variable_waits_for_the_variables_in_its_options() {
    let project = Project::new();
    project.file("m.yml", format!("a: ((leaf.ca))\nvariables:\n{CA}{LEAF}"));
    project.run("deployment int m.yml --vars-store creds.yml").succeeds().prints(&["a: ((leaf.ca))", "name: leaf"]);
    assert_eq!(stored(&project).as_object().unwrap().keys().collect::<Vec<_>>(), ["ca"]);
}

#[test]
fn reports_every_bad_declaration_and_saves_nothing() {
    let project = Project::new();
    let bad =
        "- {name: a, type: pasword}\n- {name: b, type: password, options: {lenght: 3}}\n- {name: c, type: certificate}";
    project.file("m.yml", format!("variables:\n{LEAF}{CA}{bad}"));
    let said = ["declare a CA above", "unknown type 'pasword'", "did you mean 'length'", "need 'ca' or 'is_ca"];
    let run = project.run("deployment int m.yml --vars-store creds.yml -v host=h --var-errs").fails_with(&said);
    assert_eq!(run.stderr.matches("error").count(), said.len(), "{}", run.stderr);
    assert!(!project.path("creds.yml").exists());
}

#[test]
fn runs_at_the_same_time_agree_and_lose_nothing() {
    let project = Project::new();
    project.file("creds.yml", "old: kept");
    let start = |n| {
        let variables = format!("- {{name: shared, type: password}}\n- {{name: own{n}, type: rsa}}");
        project.file(&format!("{n}.yml"), format!("pw: ((shared))\nvariables:\n{variables}"));
        let line = format!("deployment int {n}.yml --vars-store creds.yml --path /pw -q");
        project.command(BOSHPACK).args(line.split(' ')).stdout(Stdio::piped()).spawn().unwrap()
    };
    let runs: Vec<_> = (0..4).map(start).collect();
    let printed: Vec<_> = runs.into_iter().map(|run| run.wait_with_output().unwrap().stdout).collect();
    let store = stored(&project);
    assert_eq!(printed, vec![format!("{}\n", store["shared"].as_str().unwrap()).into_bytes(); 4]);
    assert_eq!(
        store.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["old", "own0", "own1", "own2", "own3", "shared"]
    );
}

#[test]
#[ignore = "needs the bosh CLI"]
fn bosh_cli_and_boshpack_sign_with_each_others_cas() {
    let bosh = |project: &Project, line: &str| Run::of(project.command(bosh_cli()).args(line.split(' '))).succeeds();
    let boshpack = |project: &Project, line: &str| project.run(&format!("deployment {line}")).succeeds();
    let tools = [bosh, boshpack];
    for (first, second) in [(tools[0], tools[1]), (tools[1], tools[0])] {
        let project = Project::new();
        project.file("m.yml", format!("a: ((leaf))\nvariables:\n{CA}{LEAF}"));
        first(&project, "int m.yml --vars-store creds.yml");
        let line = "int m.yml --vars-store creds.yml -v host=a.test";
        assert_eq!(second(&project, line).stdout, first(&project, line).stdout);
        assert_leaf_is_signed_by_ca(&stored(&project));
    }
}
