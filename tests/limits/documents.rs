//! The limits on any YAML document.

use crate::support::Project;

fn refuses(document: impl AsRef<[u8]>, words: &str) {
    let project = Project::new();
    project.file("jobs/j/spec", "name: j").file("big.yml", document);
    project.run_capped("deployment interpolate big.yml").fails_with(&[words]);
    project.run_capped("job render j --props big.yml").fails_with(&[words]);
}

#[test]
fn size() {
    refuses(vec![b'#'; (64 << 20) + 1], "limit of 64 MiB");
}

#[test]
fn nesting() {
    for level in ["[", "{a: ", "- ", "? "] {
        refuses(level.repeat(1_000_000), "more than 100 deep");
    }
}

#[test]
fn values() {
    for item in ["1,", "[],", "{a: 1},", "&a {a: 1},"] {
        refuses(format!("[{}]", item.repeat(1_100_000)), "limit of 1000000 values");
    }
}

#[test]
fn values_that_aliases_multiply() {
    for value in ["[*a{}, *a{}]", "{x: *a{}, z: *a{}}"] {
        let levels =
            (1..40).map(|level| format!("a{level}: &a{level} {}\n", value.replace("{}", &(level - 1).to_string())));
        refuses(format!("a0: &a0 x\n{}", levels.collect::<String>()), "limit of 1000000 values");
    }
}

#[test]
fn digits_of_an_integer_in_a_spec() {
    let project = Project::new();
    project.file("jobs/j/spec", format!("name: j\nproperties: {{a: {{default: {}}}}}", "9".repeat(1_000_000)));
    project.run_capped("job render j").fails_with(&["more than 38 digits"]);
}
