//! `deployment interpolate`: ops files, variables and output.

use serde_json::json;

use crate::support::{BOSHPACK, Project, Run, recorded_cases};

#[test]
fn recorded_cases_hold() {
    for case in recorded_cases("interpolate") {
        let (project, mut line) = (Project::new(), "deployment interpolate m.yml --json".to_owned());
        project.file("m.yml", case["manifest"].as_str().unwrap());
        for (flag, kind) in [("-o", "ops"), ("-l", "vars")] {
            for (index, text) in case[kind].as_array().unwrap().iter().enumerate() {
                project.file(&format!("{kind}{index}.yml"), text.as_str().unwrap());
                line += &format!(" {flag} {kind}{index}.yml");
            }
        }
        let run = project.run(&line);
        match case["error"].as_array() {
            Some(words) => drop(run.fails_with(&words.iter().map(|word| word.as_str().unwrap()).collect::<Vec<_>>())),
            None => assert_eq!(run.succeeds().json(), case["expect"], "{}", case["name"]),
        }
    }
}

#[test]
fn each_source_of_variables_beats_the_next() {
    let project = Project::new();
    project.file("m.yml", "[((a)), ((b)), ((c)), ((d)), ((e))]").file("text", "file\n");
    project.file("vars.yml", "{a: l, b: l, c: l}").file("store.yml", "{a: s, b: s, c: s, d: s, e: s}");
    let line = "deployment int m.yml --json -v a=v --var-file a=text --var-file b=text -l vars.yml --vars-env MY \
        --vars-store store.yml";
    let mut command = project.command(BOSHPACK);
    command.args(line.split_whitespace()).envs(["a", "b", "c", "d"].map(|name| (format!("MY_{name}"), "[1]")));
    assert_eq!(Run::of(&mut command).succeeds().json(), json!(["v", "file\n", "l", [1], "s"]));
}

#[test]
fn an_argument_is_yaml_unless_it_is_a_string() {
    let project = Project::new();
    project.file("m.yml", "[((a)), ((b)), ((c)), ((d))]");
    let values = ["-va=0x10", "-vb='007'", "-vc=one\ntwo", "-vd.x.p=1", "-vd.x.q={k: 2}", "-vd.x.q={l: 3}"];
    let run = project.run_args(&[&["deployment", "int", "m.yml", "--json"], &values[..]].concat());
    assert_eq!(run.succeeds().json(), json!([16, "007", "one\ntwo", {"x": {"p": 1, "q": {"l": 3}}}]));
}

#[test]
fn a_path_prints_a_string_raw_and_anything_else_as_yaml() {
    let project = Project::new();
    project.file("m.yml", "l: [{name: a, key: \"x: y\\nz\", ports: [1]}]");
    assert_eq!(project.run("deployment int m.yml --path /l/name=a/key").succeeds().stdout, "x: y\nz\n");
    assert_eq!(project.run("deployment int m.yml --path /l/0/ports").succeeds().stdout, "- 1\n");
    assert_eq!(project.run("deployment int m.yml --path /other?").succeeds().stdout, "null\n");
    project.run("deployment int m.yml --path /l/0/prots").fails_with(&["no key 'prots'", "did you mean 'ports'"]);
}

#[test]
fn reads_standard_input() {
    let project = Project::new();
    project.file("m.yml", "a: ((b))");
    let mut command = project.command(BOSHPACK);
    command.args(["deployment", "int", "-", "-vb=1"]).stdin(std::fs::File::open(project.path("m.yml")).unwrap());
    assert_eq!(Run::of(&mut command).succeeds().stdout, "a: 1\n");
}

#[test]
fn writes_yaml_as_bosh_does() {
    let project = Project::new();
    let long = "word ".repeat(20);
    project.file("m.yml", format!("a10: [[1.0], {{}}]\na2: \"x\\n\"\n_: 'yes'\n3: 'a: b'\nz: {long}\nt: \"\\t\"\n"));
    let folded = format!("{}\n  {}", "word ".repeat(16).trim_end(), "word ".repeat(4).trim_end());
    let expected = format!("3: 'a: b'\n_: \"yes\"\na2: |\n  x\na10:\n- - 1\n- {{}}\nt: \"\\t\"\nz: {folded}\n");
    assert_eq!(project.run("deployment int m.yml").succeeds().stdout, expected);
}

#[test]
fn reports_every_failed_operation_at_its_line() {
    let project = Project::new();
    project.file("m.yml", "groups: [{name: web}]").file(
        "ops.yml",
        "- type: remove\n  path: /groups/name=wbe\n\
         - type: test\n  path: /groups/0/name\n  value: db\n  error: Apply db.yml first\n",
    );
    let said = ["ops.yml:2:9", "did you mean 'web'", "ops.yml:4:9", "Apply db.yml first"];
    project.run("deployment int m.yml -o ops.yml").fails_with(&said);
}

#[test]
fn missing_and_unused_variables_fail_only_on_request() {
    let project = Project::new();
    project.file("m.yml", "a: 1\nb: ((domain))\nvariables: [{name: pw, type: password}]");
    project.run("deployment int m.yml -v domian=x").succeeds();
    let missing = ["'domain' has no value", "m.yml:2:4", "did you mean 'domian'", "'pw' has no value"];
    project.run("deployment int m.yml -v domian=x --var-errs").fails_with(&missing);
    project.run("deployment int m.yml -v domian=x --var-errs-unused").fails_with(&["'domian' is not used"]);
}

#[test]
fn no_fault_quotes_a_value() {
    let project = Project::new();
    project.file("vars.yml", "map: {k: MARKER}\ntext: MARKER").file("broken.yml", "a: \"MARKER\nb: *MARKER");
    project.file("m.yml", "a: x-((map))\nb: ((text.k))\n((map)): 1").file("plain.yml", "l: [{pw: MARKER}]");
    project.file("ops.yml", "- {type: test, path: /l/0/pw, value: MARKER2}\n- {type: remove, path: /l/pw=MARKE}");
    project.file("bad-op.yml", "- {type: upsert, path: /a, value: MARKER}").file("scalar.yml", "MARKER");
    for arguments in [
        "m.yml -l vars.yml",
        "plain.yml -o ops.yml",
        "plain.yml -o bad-op.yml -o scalar.yml",
        "plain.yml -l broken.yml -l scalar.yml --vars-store broken.yml",
        "plain.yml -v MARKER -v a=[MARKER -v b=*MARKER --var-file MARKER",
        "plain.yml -l vars.yml --var-errs-unused",
    ] {
        project.run(&format!("deployment int --json {arguments}")).exits(1).never_shows("MARKER");
    }
}

#[test]
fn files_saved_on_windows_give_the_same_document() {
    let outputs = ["\n", "\r\n"].map(|newline| {
        let (project, bom) = (Project::new(), if newline == "\n" { "" } else { "\u{feff}" });
        for (name, text) in [
            ("my manifest.yml", "a: ((имя))\n\nb: |\n  one\n  two\n"),
            ("ops.yml", "---\n- type: replace\n  path: /c?\n  value: x-((имя))\n"),
            ("vars.yml", "имя: 名前\n"),
        ] {
            project.file(name, format!("{bom}{}", text.replace('\n', newline)));
        }
        project.run_args(&["deployment", "int", "my manifest.yml", "-oops.yml", "-lvars.yml"]).succeeds().stdout
    });
    assert_eq!(outputs, ["a: 名前\nb: |\n  one\n  two\nc: x-名前\n"; 2]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let project = Project::new();
    project
        .file("m.yml", format!("[{}]", "((big)),".repeat(1000)))
        .file("vars.yml", format!("big: [{}]", "1,".repeat(5000)));
    project.run("deployment int m.yml -l vars.yml").fails_with(&["limit of 2000000 values"]);
    project.run(&format!("deployment int m.yml --path {}", "/a?".repeat(5000))).fails_with(&["more than 100 steps"]);
    project.run(&format!("deployment int m.yml -v {}a=1", "a.".repeat(5000))).fails_with(&["over 100 dots"]);
    let chain: String = (0..5000).map(|n| format!("- {{name: v{n}, options: {{x: ((v{}))}}}}\n", n + 1)).collect();
    project.file("chain.yml", format!("variables:\n{chain}"));
    project.run("deployment int chain.yml").fails_with(&["over 100 other variables"]);
    project.file("loop.yml", "variables: [{name: a, options: {x: ((a))}}]");
    project.run("deployment int loop.yml").fails_with(&["depend on the variable itself"]);
}
