//! Generated documents, ops paths and placeholders.

use boshpack::internals::yaml::{self, Node, Pointer};
use boshpack::internals::{Declared, Operations, Variables, emit};
use boshpack::internals::{Faults, Position};
use proptest::prelude::*;
use serde_json::{Value as Json, json};

use crate::support::{Project, Run, bosh_cli, seeded};

const DOCUMENT: &str = "{a: {b: 1, c: ~, l: [1, 2]}, l: [{name: a, l: []}, {name: b, b: {}}, {name: b}, x], 'a/b': 2}";
const PATH: &str = "(/(a|b|c|l|l|l|a~1b|0|1|-1|-5|-|name=a|name=b|name=c|)(\\?)?(:(prev|next|before|after)){0,1}){0,4}";
const LIKELY_PATH: &str = "/(a|l|c\\?)(/(b|l|c\\?|0|-1|-|name=a|name=c\\?|name=a:next|1:before|name=a:after)){0,3}";

fn parsed(text: &str) -> Node {
    yaml::parse(text.as_bytes(), &Position::file("generated.yml")).unwrap()
}

fn text() -> impl Strategy<Value = String> {
    prop_oneof![
        "[a1 :#'\"\\\\\n\t.,é😀\u{85}?&*!|>%@`\\[{-]{0,6}",
        "([a-c]{1,30}[ ']{1,2}){0,12}[\n\t]?",
        "yes|n|~|null|1e3|0x1F|1_0|1:30|2024-01-02|---|=|a2|a10|_|B",
    ]
}

fn document() -> impl Strategy<Value = Json> {
    let scalar = prop_oneof![4 => text().prop_map(Json::from), 1 => any::<Option<i32>>().prop_map(Json::from)];
    scalar.prop_recursive(4, 40, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Json::from),
            prop::collection::vec((text(), inner), 0..5).prop_map(Json::from_iter),
        ]
    })
}

/// JSON that Go's parser accepts: it refuses these characters unless they are escaped.
fn source(document: &Json) -> String {
    document.to_string().replace('\u{85}', "\\N")
}

fn operation() -> impl Strategy<Value = Json> {
    (prop_oneof![PATH, LIKELY_PATH], 0..5).prop_map(|(path, kind)| match kind {
        0 => json!({"type": "remove", "path": path}),
        1 => json!({"type": "test", "path": path, "absent": true}),
        2 => json!({"type": "test", "path": path, "value": 1}),
        _ => json!({"type": "replace", "path": path, "value": {"name": "new"}}),
    })
}

/// Adds, removes, renames or tests an item of `l`, which earlier operations may have moved or renamed.
fn edit_of_a_list() -> impl Strategy<Value = Json> {
    ("/l/(0|-1|2|(name|id)=[a-d]\\??)", "(:before|:after|:next)?", "[a-d]", 0..8).prop_map(
        |(item, modifier, name, kind)| match kind {
            0 => json!({"type": "remove", "path": item}),
            1 => json!({"type": "remove", "path": item + "/name"}),
            2 => json!({"type": "replace", "path": item + "/name", "value": name}),
            3 => json!({"type": "replace", "path": item + "/id?", "value": name}),
            4 => json!({"type": "test", "path": item + "/name", "value": name}),
            5 => json!({"type": "test", "path": "/l", "absent": true}),
            _ => json!({"type": "replace", "path": item + &modifier, "value": {"name": name}}),
        },
    )
}

#[track_caller]
fn agree(project: &Project, line: &str) -> Result<(), TestCaseError> {
    let ours = project.run(&format!("deployment {line}"));
    let theirs = Run::of(project.command(bosh_cli()).args(line.split(' ')));
    prop_assert_eq!(ours.code, theirs.code, "{}{}{}", ours.stderr, theirs.stdout, theirs.stderr);
    prop_assert!(ours.code != Some(0) || ours.stdout == theirs.stdout, "{}\nbosh:\n{}", ours.stdout, theirs.stdout);
    Ok(())
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn written_yaml_reads_back_unchanged(document in document()) {
        let written = emit::yaml(&parsed(&source(&document)));
        prop_assert_eq!(emit::json(&parsed(&written)), document, "{}", written);
    }

    #[test]
    fn an_operation_changes_the_document_or_says_why_not(operation in operation(), noise in "[/:?=~a0é-]{0,8}") {
        prop_assert!(Pointer::parse(&noise).is_err() || noise.is_empty() || noise.starts_with('/'));
        let (mut operations, mut faults) = (Operations::default(), Faults::new());
        let Ok(()) = operations.add(&parsed(&json!([operation]).to_string())) else { return Ok(()) };
        let document = operations.apply(parsed(DOCUMENT), &mut faults);
        let path = operation["path"].as_str().unwrap();
        prop_assert!(faults.iter().all(|fault| fault.message.contains(path) && fault.position.is_some()));
        let has_value = emit::json(&document).to_string().contains("\"new\"");
        prop_assert_eq!(has_value, faults.is_empty() && operation["type"] == "replace");
    }

    #[test]
    fn a_run_of_operations_does_what_they_do_one_at_a_time(run in prop::collection::vec(edit_of_a_list(), 1..30)) {
        let apply = |run: &[Json], document: Node, faults: &mut Faults| {
            let mut operations = Operations::default();
            operations.add(&parsed(&json!(run).to_string())).unwrap();
            operations.apply(document, faults)
        };
        let (mut together, mut apart) = (Faults::new(), Faults::new());
        let expected = run.chunks(1).fold(parsed(DOCUMENT), |document, one| apply(one, document, &mut apart));
        prop_assert_eq!(emit::json(&apply(&run, parsed(DOCUMENT), &mut together)), emit::json(&expected));
        let messages = |faults: Faults| faults.into_iter().map(|fault| fault.message).collect::<Vec<_>>();
        prop_assert_eq!(messages(together), messages(apart));
    }

    #[test]
    fn text_changes_only_where_a_placeholder_is(text in "(\\(|\\)|\\(\\(|\\)\\)|\\(\\(v\\)\\)|w|é| |\\.){0,12}") {
        let (mut variables, mut faults) = (Variables::default(), Faults::new());
        variables.set_from_argument("v", "VALUE", Position::file("v"), &mut faults).unwrap();
        let mut document = parsed(&json!(text).to_string());
        variables.substitute(&mut document, Declared::Generate, &mut faults);
        prop_assert_eq!((emit::json(&document), faults), (json!(text.replace("((v))", "VALUE")), Faults::new()));
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    #[ignore = "needs the bosh CLI"]
    fn bosh_cli_writes_the_same_bytes(documents in prop::collection::vec(document(), 1..8)) {
        agree(Project::new().file("m.yml", source(&documents.into())), "int m.yml")?;
    }

    #[test]
    #[ignore = "needs the bosh CLI"]
    fn bosh_cli_applies_an_operation_the_same_way(operation in operation()) {
        let ops_file = json!([operation]).to_string();
        agree(Project::new().file("m.yml", DOCUMENT).file("o.yml", ops_file), "int m.yml -o o.yml")?;
    }

    #[test]
    #[ignore = "needs the bosh CLI"]
    fn bosh_cli_fills_placeholders_the_same_way(
        text in "(x?\\(?\\(\\( ?!?(s|i|b|m|gone|é)([.](k|0|l[.](0|-1|2)|))? ?\\)\\)){1,2}",
    ) {
        let project = Project::new();
        project.file("v.yml", "{s: text, i: 0x10, b: no, é: ~, m: {k: v, l: [1, two], '0': zero}}");
        agree(project.file("m.yml", json!([text]).to_string()), "int m.yml -l v.yml")?;
    }
}
