//! Typed properties, and hand-written schemas.

use serde_json::json;

use crate::{release_with, render};

pub const DRAFT: &str = "https://json-schema.org/draft/2020-12/schema";

pub fn certificate() -> (String, String) {
    let made = rcgen::generate_simple_self_signed(["example.com".to_owned()]).unwrap();
    (made.cert.pem(), made.signing_key.serialize_pem())
}

#[test]
fn each_type_accepts_its_values_and_refuses_others() {
    let (certificate, key) = certificate();
    let broken = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    for (schema, good, bad) in [
        ("port", json!([0, 65535]), json!([65536, "80", -1])),
        ("duration", json!(["30s", "1h15m", "1.5µs", 0, "0"]), json!([30, "30", "1d", "1s\nx"])),
        ("quantity", json!(["256Mi", "250m", "1e3", 2, "1k"]), json!(["256mi", "256MB", "1K", ""])),
        ("ip", json!(["10.0.0.1", "0::1", "fe80::1"]), json!(["10.0.0", "10.0.0.256", "::1", "x"])),
        (
            "cidr",
            json!(["10.0.0.0/24", "fd00::/64", "0::/0", "1:2:3:4:5:6:1.2.3.4/128"]),
            json!(["10.0.0.0", "10.0.0.0/33", "1::2::3/8"]),
        ),
        ("hostname", json!(["a.example.com", "db-0"]), json!(["a b", "-a", "a/b"])),
        ("url", json!(["https://example.com/a?b", "unix:///run/x"]), json!(["example.com", "http://a b"])),
        ("pem", json!([certificate, key]), json!(["text"])),
        ("certificate", json!([certificate]), json!([key, broken, ""])),
        (
            "certificate-with-key",
            json!([{"certificate": certificate, "private_key": key}]),
            json!([{"certificate": certificate}, {"certificate": certificate, "private_key": certificate}]),
        ),
        ("flags", json!([{"v": 1, "bare": null}]), json!([{"--v": 1}, ["v"]])),
        ("[{enum: [RBAC, ABAC]}]", json!([["RBAC"], []]), json!([["Node"], "RBAC"])),
        ("{additionalProperties: quantity}", json!([{"cpu": "1"}]), json!([{"cpu": "one"}])),
        ("{type: string, pattern: '^[a-f$^]+$'}", json!(["abc$^"]), json!(["abc\nxyz", "::a"])),
    ] {
        let project = release_with(&format!("properties: {{a.b: {{schema: {schema}}}}}"), &[]);
        render(&project, "", "").succeeds();
        for value in good.as_array().unwrap() {
            render(&project, &json!({"a": {"b": value}}).to_string(), "").succeeds();
        }
        for value in bad.as_array().unwrap() {
            println!("{schema}: {value}");
            render(&project, &json!({"a": {"b": value}}).to_string(), "").fails_with(&["property 'a.b", "props.yml:1"]);
        }
    }
}

#[test]
fn a_fault_points_at_the_line_and_gives_the_choices_but_not_the_value() {
    let project = release_with("properties: {modes: {schema: [{enum: [fast, safe]}]}, host: {schema: string}}", &[]);
    render(&project, "modes:\n- fast\n- hunter2\nhost: '::1'", "")
        .fails_with(&["'modes.1' must be one of fast, safe\n  --> props.yml:3:3", "Ruby symbol, which is no string"])
        .never_shows("hunter2");
}

#[test]
fn required_takes_false_and_deprecated_warns() {
    let project = release_with(
        "packages: [boshpack]\nproperties: {needed: {required: true}, old: {deprecated: Use needed}}",
        &[],
    );
    render(&project, "needed: null", "").fails_with(&["'needed' is required"]);
    assert_eq!(render(&project, "needed: false", "").succeeds().stderr, "");
    render(&project, "{needed: 1, old: 1}", "").succeeds().says(&["'old' is deprecated", "Use needed"]);
}

#[test]
fn a_mistake_in_a_schema_or_a_default_stops_the_build() {
    for (definition, words) in [
        ("{schema: durration}", "did you mean 'duration'"),
        ("{schema: {enmu: [a]}}", "did you mean 'enum'"),
        ("{schema: {type: text}}", "is not valid"),
        ("{schema: {pattern: '('}}", "is not valid"),
        ("{schema: port, default: http}", "the default of property 'a' must be a port"),
    ] {
        release_with(&format!("packages: [boshpack]\nproperties: {{a: {definition}}}"), &[])
            .run("job bundle j")
            .fails_with(&[words, "spec:4"]);
    }
}

#[test]
fn the_shipped_schema_lets_unset_properties_pass_and_keeps_local_references() {
    let spec = "packages: [boshpack]\nproperties: {a.b: {schema: {$defs: {n: port}, items: {$ref: '#/$defs/n'}}}, c: {required: true}}";
    let project = release_with(spec, &[]);
    project.file(
        "jobs/j/properties_schema.json",
        json!({"$schema": DRAFT, "properties": {"c": {"maximum": 5}}}).to_string(),
    );
    let job = boshpack::internals::Job::read(&project.root(), "j").unwrap();
    let shipped = serde_json::from_slice(&job.bundle("demo").unwrap().files["properties_schema.json"].content).unwrap();
    let accepts = |b, c| jsonschema::is_valid(&shipped, &json!({"a": {"b": b}, "c": c}));
    assert!(accepts(json!(null), json!(false)) && accepts(json!([80]), json!(1)));
    assert!(!accepts(json!(["x"]), json!(1)) && !accepts(json!(null), json!(null)) && !accepts(json!(null), json!(6)));
}

#[test]
fn a_hand_written_schema_is_enforced_as_the_director_does_it() {
    let project = release_with("properties: {mode: {default: fast}, id: {}, ca: {default: ''}}", &[]);
    let properties = json!({"mode": {"enum": ["fast", "safe"]}, "id": {"type": "string", "pattern": "^\\h{2}$"}, "ca": {"type": "certificate"}});
    let schema = json!({"$schema": DRAFT, "required": ["id"], "additionalProperties": false, "properties": properties});
    project.file("jobs/j/properties_schema.json", schema.to_string());
    render(&project, "{id: \"ab\\nanything\", extra: 1}", "").succeeds();
    render(&project, &json!({"id": "ab", "ca": certificate().0}).to_string(), "").succeeds();
    render(&project, "", "").fails_with(&["'id' must be a string", "as null"]);
    render(&project, "{id: xyz, mode: slow, ca: text}", "")
        .fails_with(&["one of fast, safe", "must match", "a PEM certificate"])
        .never_shows("slow");

    project.file("jobs/j/properties_schema.json", "{}");
    render(&project, "", "").fails_with(&["draft 2020-12"]);
    project.run("release build").succeeds().says(&["warning", "draft 2020-12"]);
}

#[test]
fn a_folder_and_its_bundle_give_the_same_verdict() {
    let properties =
        "properties: {needed: {required: true}, old: {deprecated: Go}, key: {secret: true, default: hunter2}}";
    for (guard, code) in [("packages: [boshpack]", 1), ("", 0)] {
        let project = release_with(&format!("{guard}\n{properties}"), &[]);
        let bundled = project.run("job bundle j").succeeds();
        assert_eq!(bundled.stderr.contains("no director enforces 'required'"), guard.is_empty());
        for from in ["", "--from j.tgz"] {
            render(&project, "old: 1", from).exits(code).says(&["'needed' is required", "'old' is deprecated"]);
            render(&project, "needed: 1", &format!("--explain {from}")).succeeds().never_shows("hunter2");
        }
    }
}

#[test]
fn a_null_in_what_was_supplied_is_not_blamed_on_the_default() {
    let project = release_with(
        "properties: {l: {default: [a], schema: [string]}, m: {schema: {additionalProperties: port}}}",
        &[],
    );
    render(&project, "l:\n- a\n- null\nm: {k: ~}", "")
        .fails_with(&["property 'l.1' must be a string\n  --> props.yml:3", "'m.k' must be a port", "it is null"])
        .never_shows("default");
}

/// The verdicts are those of a director's validator.
#[test]
fn formats_lengths_and_keys_are_judged_as_a_director_judges_them() {
    let long_name = ["a"; 200].join(".");
    for (schema, good, bad) in [
        (
            "{format: hostname}",
            json!(["a.b.", long_name, "xn--bcher-kva.example", ":any thing"]),
            json!(["a..b", "", "ab--c"]),
        ),
        ("{format: idn-hostname}", json!(["é.example"]), json!(["a b", "é..example"])),
        ("{format: email}", json!(["u@a.b."]), json!(["U <u@a.b>", "é@a.b"])),
        ("{format: uri}", json!(["http://a/?q=[1]"]), json!(["http://a/?q=a b", "/relative"])),
        ("{format: ipv4}", json!(["10.0.0.1", "::1"]), json!(["10.0.0"])),
        ("{minLength: 2, maxLength: 2}", json!(["éé", ":8080", ":1", 123]), json!(["a", "abc"])),
        ("{uniqueItems: true}", json!([[":a", ":b"]]), json!([[":a", ":a"]])),
        (
            r"{patternProperties: {'^\w+$': {type: integer}}, additionalProperties: false}",
            json!([{"a": 1}, {"a\n-": 1}]),
            json!([{"é": 1}, {"a": "x"}]),
        ),
    ] {
        let project = release_with(&format!("properties: {{a: {{schema: {schema}}}}}"), &[]);
        for (values, code) in [(good, 0), (bad, 1)] {
            for value in values.as_array().unwrap() {
                println!("{schema}: {value}");
                render(&project, &json!({"a": value}).to_string(), "").exits(code).never_shows("not valid");
            }
        }
    }
}
