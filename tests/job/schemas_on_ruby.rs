//! A director's validator leaves patterns to Ruby and certificates to OpenSSL, so these compare our verdicts with theirs.

use serde_json::{Value as Json, json};

use crate::schemas::{DRAFT, certificate};
use crate::support::Run;
use crate::{release_with, ruby};

/// Each case is a schema, a value, and what the Ruby in `verdict` is given beside that value.
fn compare(cases: &[(Json, &str, &str)], verdict: &str) {
    let names = (0..cases.len()).map(|number| format!("c{number}"));
    let defaults: serde_json::Map<_, _> =
        names.clone().zip(cases).map(|(name, case)| (name, json!({"default": case.1}))).collect();
    let schemas: serde_json::Map<_, _> = names.zip(cases).map(|(name, case)| (name, case.0.clone())).collect();
    let project =
        release_with(&format!("properties: {}", boshpack::internals::json_helper(&(&json!(defaults)).into())), &[]);
    project.file("jobs/j/properties_schema.json", json!({"$schema": DRAFT, "properties": schemas}).to_string());
    let refused = project.run("job render j").exits(1).never_shows("cannot be tested").never_shows("not valid").stderr;

    project.file("cases.json", json!(cases).to_string());
    let script =
        format!("JSON.parse(File.read('cases.json')).each {{ |_, value, given| puts(({verdict}) ? 'yes' : 'no') }}");
    let theirs =
        Run::of(project.command(ruby()).args(["-EUTF-8", "-rjson", "-ropenssl", "-e", &script])).succeeds().stdout;
    assert_eq!(theirs.lines().count(), cases.len());
    let verdicts = cases.iter().zip(theirs.lines()).enumerate();
    let differing =
        verdicts.filter(|(number, (_, theirs))| refused.contains(&format!("'c{number}'")) != (*theirs == "no"));
    assert_eq!(differing.map(|(_, case)| format!("{case:?}")).collect::<Vec<_>>(), [""; 0]);
}

#[test]
#[ignore = "needs Ruby"]
fn patterns_match_what_they_match_in_ruby() {
    let patterns = r"^\w+$ \A\d+\z \s \S\W ^[\w.-]+$ ^[^\d\s]+$ [\D] \h{2} ^\H ^$ a\Z a$ \ba\b (?m:a.b) (?im)A.B a.b (?i)é \<a
        ^[[:alpha:]]+$ [[:^alnum:]] [[:upper:]][[:lower:]] [[:space:]] [[:digit:]] [[:punct:]] ^[[:print:]]+$ [[:xdigit:]]
        ^[a-z&&[^b]]+$ ^(?<x>a)\k<x> (?<!a)b ^a{,2}$ \p{L}\p{N} [$^] a++b (?>a|ab)$";
    let texts = [
        "", "a", "aa", "ab", "a\n", "a\nb", "é", "É1", "Éa", "٣", "12", "a b", "a\u{a0}b", "a-b.c", "éa", "<a", "$",
        "\x0b",
    ];
    let cases =
        patterns.split_whitespace().flat_map(|pattern| texts.map(|text| (json!({"pattern": pattern}), text, pattern)));
    compare(&cases.collect::<Vec<_>>(), "Regexp.new(given).match?(value)");
}

#[test]
#[ignore = "needs Ruby"]
fn a_certificate_is_what_openssl_reads() {
    let (whole, key) = certificate();
    let lines: Vec<_> = whole.lines().collect();
    let (begin, body, end) = (lines[0], lines[1..lines.len() - 1].join("\n"), lines[lines.len() - 1]);
    let texts = [
        whole.clone(),
        whole.trim_end().to_owned(),
        whole.replace('\n', "\r\n"),
        whole.replace('\n', " \n"),
        whole.replace('\n', " "),
        whole.replace('\n', ""),
        whole.replace('\n', "\\n"),
        whole.replace('\n', "\n\n"),
        whole.replace('\n', "\n  "),
        whole.replace("CERTIFICATE", "X509 CERTIFICATE"),
        whole.replace("CERTIFICATE", "TRUSTED CERTIFICATE"),
        format!("  {whole}"),
        format!("\u{feff}{whole}"),
        format!("subject=x\n{whole}\ntrailing"),
        format!("{key}{whole}{whole}"),
        format!("{whole}{key}"),
        format!("{}{whole}", whole.trim_end()),
        format!("{whole}{begin}\nAAAA\n{end}\n"),
        format!("{whole}{begin}\n"),
        format!("{begin}\n{}\n{end}\n", body.replace('\n', "")),
        format!("{begin}\n{}\n{end}\n", body.replace('\n', " ")),
        format!("{begin}\n{}\n{end}\n", body.replace('\n', "\n  ")),
        format!("{begin}\n\n{body}\n{end}\n"),
        format!("{begin}\n{body}\n\n{end}\n"),
        format!("{begin}\n{body}\n"),
        key.clone(),
    ];
    let cases: Vec<_> = texts.iter().map(|text| (json!({"type": "certificate"}), &**text, "")).collect();
    compare(&cases, "begin; OpenSSL::X509::Certificate.load(value); rescue OpenSSL::X509::CertificateError; end");
}
