//! Verdicts on generated files, recorded from `monit -t` of monit 5.2.5 and from bpm's own loader.

use std::collections::BTreeSet;

use crate::release_with;
use crate::support::recorded_cases;

/// Each case is the file at `destination` in a job of its own. The cases speak of the job `j`.
fn agrees_with(kind: &str, path: &str, destination: &str) {
    let (cases, project) = (recorded_cases(kind), release_with("", &[]));
    for (number, case) in cases.iter().enumerate() {
        let text = case["text"].as_str().unwrap();
        let text = text.replace("data/j", &format!("data/j{number}")).replace("store/j", &format!("store/j{number}"));
        project.file(&format!("jobs/j{number}/spec"), format!("name: j{number}\ntemplates: {{{destination}}}"));
        project.file(&format!("jobs/j{number}/monit"), "").file(&format!("jobs/j{number}/{path}"), text);
    }
    let findings = project.run("release lint --json").exits(1).json();
    let errors = findings["faults"].as_array().unwrap().iter().filter(|fault| fault["severity"] == "error");
    let refused: BTreeSet<_> = errors.map(|fault| fault["file"].as_str().unwrap()).collect();
    let is_refused = |number: usize| refused.contains(&*format!("jobs/j{number}/{path}"));
    let differing = cases.iter().enumerate().filter(|(number, case)| case["accepted"] == is_refused(*number));
    assert_eq!(differing.map(|(_, case)| case.to_string()).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_monit_file_is_refused_where_monit_refuses_it() {
    agrees_with("monit", "monit", "");
}

#[test]
fn a_bpm_file_is_refused_where_bpm_refuses_it() {
    agrees_with("bpm", "templates/bpm.yml", "bpm.yml: config/bpm.yml");
}
