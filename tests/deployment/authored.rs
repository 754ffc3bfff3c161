//! What BOSH drops from a YAML file without a word gets a warning, in every file that people write.

use crate::shop::{CLOUD, MANIFEST, shop};

#[test]
fn every_input_warns_of_repeated_keys_and_ignored_documents() {
    let other = MANIFEST.replace("name: shop", "name: other");
    let ops_file = "- type: replace\n  path: /name\n  value: shop\n";
    let inputs = [
        ("bad.yml", MANIFEST, "name: shop\n"),
        ("shop.yml -o bad.yml", ops_file, "  value: shop\n"),
        ("shop.yml -l bad.yml", "a: MARKER\n", "a: MARKER\n"),
        ("shop.yml --vars-store bad.yml", "a: MARKER\n", "a: MARKER\n"),
        ("shop.yml --cloud-config bad.yml", CLOUD, "disk_types: []\n"),
        ("shop.yml --runtime-config bad.yml", "addons: []\n", "addons: []\n"),
        ("shop.yml --linked bad.yml", &other, "name: other\n"),
    ];
    let project = shop();
    for (number, (arguments, text, repeat)) in inputs.into_iter().enumerate() {
        let commands = ["check --release demo", "render --release demo", "diff --release demo", "interpolate"];
        for command in &commands[..if number < 4 { 4 } else { 3 }] {
            for (addition, rule) in [(repeat, "[repeated-key]"), ("---\nb: 1\n", "[ignored-document]")] {
                project.file("bad.yml", format!("{text}{addition}"));
                let line = format!("deployment {command} {arguments}");
                project.run(&line).succeeds().says(&[&format!("warning{rule}"), "bad.yml:"]).never_shows("MARKER");
                project.run(&format!("{line} --strict")).fails_with(&[&format!("error{rule}")]);
            }
        }
    }
}

#[test]
fn a_value_on_the_command_line_warns_only_if_part_of_it_is_dropped() {
    let project = shop();
    project.file("m.yml", "a: ((a))");
    let run = |value| project.run_args(&["deployment", "int", "m.yml", "--strict", "--path", "/a", "-v", value]);
    run("a={k: 1, k: 2}").fails_with(&["[repeated-key]", "--var a"]);
    assert_eq!(run("a=one\n---\ntwo").succeeds().stdout, "one\n---\ntwo\n");
}

#[test]
fn a_run_that_strict_fails_adds_nothing_to_the_store() {
    let project = shop();
    project.file("m.yml", format!("{MANIFEST}name: shop\nvariables: [{{name: pw, type: password}}]"));
    for command in ["int", "render --release demo"] {
        project.run(&format!("deployment {command} m.yml --vars-store creds.yml --strict")).exits(1);
        assert!(!project.path("creds.yml").exists());
    }
}
