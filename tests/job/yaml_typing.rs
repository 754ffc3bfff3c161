//! Our typing of plain scalars, beside Psych's own and the bosh CLI's own.

use boshpack::internals::json_helper as json;
use boshpack::internals::yaml::{self, Node, Value, go, psych, route};
use boshpack::internals::{Faults, Position};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::ruby;
use crate::support::{Project, Run, bosh_cli, seeded};

fn scalar() -> impl Strategy<Value = String> {
    let pieces = vec![
        "0",
        "1",
        "7",
        "9",
        "30",
        "00",
        "1000000",
        "_",
        ",",
        ".",
        ":",
        "-",
        "+",
        "e",
        "E",
        "e+",
        "x",
        "b",
        "o",
        "F",
        "inf",
        "NaN",
        "y",
        "N",
        "oN",
        "null",
        "~",
        "2024-01-02",
        "T10:00:00",
        " 1:02:03",
        "Z",
        "é",
        "a",
        " ",
        "\"",
    ];
    prop::collection::vec(select(pieces), 1..5).prop_map(|pieces| pieces.concat())
}

/// Distinct scalars that can be written without quotes.
fn plain_scalars() -> Vec<String> {
    let mut scalars =
        prop::collection::vec(scalar(), 20_000).new_tree(&mut TestRunner::new(seeded(1))).unwrap().current();
    scalars.sort();
    scalars.dedup();
    scalars.retain(|text| {
        let read = yaml::parse(format!("- {text}").as_bytes(), &Position::default()).ok();
        read.is_some_and(|list| {
            list.as_list().unwrap()[0].scalar().is_some_and(|scalar| scalar.plain && *scalar.text == *text)
        })
    });
    assert!(scalars.len() > 5000);
    scalars
}

/// For each line of a YAML list, the item's class and value as Psych reads it.
fn read_by_psych(project: &Project, list: &str) -> Vec<String> {
    let script = r##"File.foreach("list.yml", encoding: "UTF-8") do |line|
      item = YAML.safe_load(line, permitted_classes: [Symbol]).first
      puts item.is_a?(Float) && !item.finite? ? "refused" : "#{item.class} #{item}"
    rescue Psych::DisallowedClass then puts "refused"
    rescue ArgumentError then puts "crashes"
    end"##;
    let run = Run::of(project.file("list.yml", list).command(ruby()).args(["-ryaml", "-e", script]));
    run.succeeds().stdout.lines().map(str::to_owned).collect()
}

fn as_ruby_says(value: &Value, faults: &Faults) -> String {
    match value {
        _ if faults.has_errors() => "refused".to_owned(),
        Value::Null => "NilClass ".to_owned(),
        Value::Bool(value) => format!("{}Class {value}", if *value { "True" } else { "False" }),
        Value::Int(_) => format!("Integer {}", json(value)),
        Value::Float(_) => format!("Float {}", json(value)),
        Value::Symbol(name) => format!("Symbol {name}"),
        other => format!("String {}", other.as_str().unwrap()),
    }
}

#[track_caller]
fn assert_agree(written: &[String], ours: impl Fn(usize) -> String, theirs: &[String]) {
    assert_eq!(written.len(), theirs.len());
    // Psych itself fails on a few malformed numbers, such as `.e+1`.
    let differ = |index: &usize| theirs[*index] != "crashes" && ours(*index) != theirs[*index];
    let shown: Vec<_> = (0..written.len())
        .filter(differ)
        .map(|i| format!("{}: {} != {}", written[i], ours(i), theirs[i]))
        .take(20)
        .collect();
    assert_eq!(shown, [""; 0]);
}

#[test]
#[ignore = "needs Ruby"]
fn a_default_is_typed_as_psych_types_it() {
    let scalars = plain_scalars();
    let theirs = read_by_psych(&Project::new(), &scalars.iter().map(|text| format!("- {text}\n")).collect::<String>());
    let theirs: Vec<_> = theirs.iter().map(|item| item.replacen("Symbol ", "String ", 1)).collect();
    let ours = |index: usize| {
        let mut faults = Faults::new();
        as_ruby_says(&route::from_spec(&Node::plain(&scalars[index], &Position::default()), "", &mut faults), &faults)
    };
    assert_agree(&scalars, ours, &theirs);
}

#[test]
#[ignore = "needs Ruby and the bosh CLI, in BOSH_CLI"]
fn a_manifest_value_is_typed_as_the_bosh_cli_and_then_psych_type_it() {
    let plain = plain_scalars();
    let written: Vec<_> = plain.iter().flat_map(|text| [text.clone(), json(&text.as_str().into())]).collect();
    let project = Project::new();
    project.file("in.yml", written.iter().map(|text| format!("- {text}\n")).collect::<String>());
    let rewritten = Run::of(project.command(bosh_cli()).args(["interpolate", "in.yml"])).succeeds().stdout;
    let document = yaml::read(&project.path("in.yml")).unwrap();
    let ours = |index: usize| {
        let mut faults = Faults::new();
        as_ruby_says(&route::from_manifest(&document.as_list().unwrap()[index], "", &mut faults), &faults)
    };
    assert_agree(&written, ours, &read_by_psych(&project, rewritten.trim_end()));
}

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn a_float_that_go_writes_reads_back_the_same(number in prop::num::f64::NORMAL) {
        let written = go::format_float(number);
        prop_assert!(matches!(go::resolve(&written), go::Typed::Float(read) if read == number) || number.fract() == 0.0);
        prop_assert!(psych::resolve(&yaml::ruby_float(number)) == psych::Typed::Float(number));
    }

    #[test]
    fn keys_are_sorted_with_their_digits_as_numbers(numbers in prop::collection::btree_set(0..3000u32, 0..40)) {
        let sorted: Vec<_> = numbers.iter().map(|number| format!("node{number}")).collect();
        let mut keys: Vec<_> = sorted.iter().rev().cloned().collect();
        go::sort_by_key_order(&mut keys, |key| key);
        prop_assert_eq!(keys, sorted);
    }

    #[test]
    fn any_text_is_parsed_or_refused_at_a_line(text in "[-a1:?,#&*!|>'\"%@{}\\[\\]\\\\ \n\r\t\u{0}\u{85}é]{0,16}") {
        let faults = yaml::parse_all(text.as_bytes(), &Position::file("f")).err().unwrap_or_default();
        prop_assert!(faults.iter().all(|fault| fault.position.as_ref().is_some_and(|at| at.line > 0)));
    }

    #[test]
    fn text_that_go_writes_plain_reads_back_as_that_text(text in prop_oneof![scalar(), "[ -~é\t]{0,6}"]) {
        if go::writes_plain(&text) {
            let read = yaml::parse(format!("k: {text}").as_bytes(), &Position::default()).unwrap();
            prop_assert_eq!(read.get("k").and_then(Node::as_str), Some(&*text));
        }
    }
}
