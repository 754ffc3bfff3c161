//! Certificates that have expired, soon will, or do not match their key or CA.

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair, SignatureAlgorithm};
use serde_json::{Value as Json, json};
use time::{Duration, OffsetDateTime};

use crate::support::Project;

struct Made {
    certificate: String,
    key: String,
}

/// One that ends in so many days. With no `signer` it is a CA, and all CAs have one name.
fn made_with(algorithm: &'static SignatureAlgorithm, days: i64, signer: Option<&Made>) -> Made {
    let (key, mut params) = (KeyPair::generate_for(algorithm).unwrap(), CertificateParams::default());
    params.not_after = OffsetDateTime::now_utc() + Duration::days(days);
    params.not_before = params.not_after - Duration::days(1000);
    let certificate = match signer {
        Some(signer) => {
            params.distinguished_name.push(DnType::CommonName, "leaf");
            let issuer = Issuer::from_ca_cert_pem(&signer.certificate, KeyPair::from_pem(&signer.key).unwrap());
            params.signed_by(&key, &issuer.unwrap())
        }
        None => {
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            params.self_signed(&key)
        }
    };
    Made { certificate: certificate.unwrap().pem(), key: key.serialize_pem() }
}

fn made(days: i64, signer: Option<&Made>) -> Made {
    made_with(&rcgen::PKCS_ECDSA_P256_SHA256, days, signer)
}

fn value(certificate: &Made, key: &Made, ca: &Made) -> Json {
    json!({"ca": ca.certificate, "certificate": certificate.certificate, "private_key": key.key})
}

/// Each fault as `RULE: MESSAGE`, less any date. The job's property `tls` gets `given`.
fn found(given: Json, declared: Json, variables: Json) -> Vec<String> {
    let project = Project::new();
    project.file("config/final.yml", "name: demo").file("jobs/j/spec", "name: j\nproperties: {tls: {}}");
    let group = json!({
        "name": "g", "instances": 2, "azs": ["z1"], "vm_type": "v", "stemcell": "s", "networks": [{"name": "net"}],
        "jobs": [{"name": "j", "release": "demo", "properties": {"tls": given}}],
    });
    let manifest = json!({
        "name": "d",
        "releases": [{"name": "demo", "version": "latest"}],
        "stemcells": [{"alias": "s", "os": "ubuntu-jammy", "version": "1"}],
        "update": {"canaries": 1, "max_in_flight": 1, "canary_watch_time": 1, "update_watch_time": 1},
        "instance_groups": [group],
        "variables": declared,
    });
    project.file("m.yml", manifest.to_string()).file("vars.yml", variables.to_string());
    let report =
        project.run("deployment check m.yml --release . -l vars.yml --json").succeeds().never_shows("BEGIN").json();
    let told = |fault: &Json| {
        let message = fault["message"].as_str().unwrap().trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
        format!("{}: {}", fault["rule"].as_str().unwrap(), message.trim_end())
    };
    report["faults"].as_array().unwrap().iter().map(told).collect()
}

fn in_property(given: Json) -> Vec<String> {
    found(given, json!([]), json!({}))
}

fn declared() -> Json {
    json!([
        {"name": "ca", "type": "certificate", "options": {"is_ca": true, "common_name": "ca", "duration": 2}},
        {"name": "web", "type": "certificate", "options": {"ca": "ca", "common_name": "web", "duration": 2}},
    ])
}

#[test]
fn dates_are_judged_in_every_property() {
    let ca = made(900, None);
    let dated = |days| made(days, Some(&ca)).certificate;
    assert_eq!(in_property(json!(dated(31))), [""; 0]);
    assert_eq!(in_property(json!(dated(29))), ["expiring-certificate: the certificate in property 'tls' expires on"]);
    assert_eq!(
        in_property(json!([{"pem": dated(1002)}, format!("# Bundle\n{}{}", dated(90), dated(-1))])),
        [
            "expired-certificate: the certificate in property 'tls.0.pem' is not valid until",
            "expired-certificate: certificate 2 in property 'tls.1' expired on"
        ]
    );
    assert_eq!(
        in_property(json!("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n-----BEGIN ")),
        [""; 0]
    );
}

#[test]
fn a_certificate_must_match_the_key_and_the_ca_that_are_named_as_its_own() {
    for algorithm in [&rcgen::PKCS_ECDSA_P256_SHA256, &rcgen::PKCS_ED25519, &rcgen::PKCS_RSA_SHA256] {
        let (ca, namesake) = (made_with(algorithm, 900, None), made_with(algorithm, 900, None));
        let leaf = made_with(algorithm, 90, Some(&ca));
        assert_eq!(in_property(value(&leaf, &leaf, &ca)), [""; 0]);
        assert_eq!(
            in_property(value(&leaf, &ca, &namesake)),
            [
                "certificate-mismatch: the certificate in property 'tls.certificate' does not match the key in property 'tls.private_key'",
                "certificate-mismatch: the certificate in property 'tls.certificate' is not signed by the CA in property 'tls.ca'"
            ]
        );
    }
}

#[test]
fn names_say_what_belongs_together() {
    let (ca, other) = (made(900, None), made(900, None));
    let (one, two) = (made(90, Some(&ca)), made(90, Some(&ca)));
    for (given, faults) in [
        (
            json!({"server_cert": one.certificate, "server_key": one.key, "client_cert": two.certificate, "client_key": two.key}),
            0,
        ),
        (json!({"sslCertificate": one.certificate, "sslPrivateKey": two.key}), 1),
        (json!({"cert": one.certificate, "signing_key": two.key, "peer_ca": other.certificate}), 0),
        (json!({"cert_chain": one.certificate.clone() + &ca.certificate, "private_key": one.key}), 0),
        (json!({"ca_cert": other.certificate.clone() + &ca.certificate, "cert": one.certificate}), 0),
        (json!({"ca_cert": other.certificate, "cert": one.certificate}), 1),
        (json!(one.certificate.clone() + &one.key), 0),
        (json!(one.certificate.clone() + &two.key), 1),
    ] {
        assert_eq!(in_property(given.clone()).len(), faults, "{given}");
    }
}

#[test]
fn a_variable_is_named_once_however_many_properties_it_fills() {
    let (ca, renewed, old) = (made(900, None), made(900, None), made(-5, None));
    let web = made(-1, Some(&ca));
    let variables =
        json!({"ca": value(&renewed, &renewed, &renewed), "web": value(&web, &web, &ca), "unused": old.certificate});
    assert_eq!(
        found(json!(["((web))", "((web.certificate))"]), declared(), variables),
        [
            "expired-certificate: the certificate in variable 'web.certificate' expired on",
            "certificate-mismatch: the certificate in variable 'web.certificate' is not signed by the CA in variable 'ca.certificate'"
        ]
    );
}

#[test]
fn stand_ins_are_never_at_fault() {
    let ca = made(900, None);
    let web = made(90, Some(&ca));
    let mixed = json!({"ca": "((ca.certificate))", "certificate": "((web.certificate))", "private_key": web.key});
    assert_eq!(found(json!(["((web))", "((ca.ca))((web.ca))", mixed]), declared(), json!({})), [""; 0]);
    let beside_real =
        json!({"ca": "((ca.certificate))", "certificate": "((web.certificate))", "key": "((ca.private_key))"});
    assert_eq!(found(beside_real, declared(), json!({"web": value(&web, &web, &ca)})), [""; 0]);
}
