//! Regular expressions in Handlebars: what is refused, and that the rest means the same to Ruby.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use crate::support::{Run, seeded};
use crate::{out, release_with, render};

#[test]
fn patterns_do_what_the_manual_says() {
    for (template, expected) in [
        (r#"{{#with (regex_match (p "t") ":(\\d+)(x)?") as |m|}}{{json m}}{{/with}}"#, r#"[":80","80",null]"#),
        (r#"{{json (regex_match (p "t") "^b")}} {{json (regex_match (p "t") "80$")}}"#, "null null"),
        (r#"{{json (regex_find_all (p "t") "\\w+")}}"#, r#"["a","80","b","1"]"#),
        (r#"{{regex_replace "a:80" "(.):(\\d+)" "\\2\\\\\\1 $1"}}"#, r"80\a $1"),
        (r#"{{regex_replace "abc" "b*" "-"}}"#, "-a--c-"),
        (r#"{{regex_replace "x" "(x)" (p "t")}}"#, "a:80\nb é\\1"),
    ] {
        let project = release_with("properties: {t: {}}", &[("out.hbs", template)]);
        assert_eq!(out(&project, r#"t: "a:80\nb é\\1""#), expected, "{template}");
    }
}

#[test]
fn what_could_differ_on_a_director_stops_the_build() {
    let patterns = [
        ("(a", "unclosed group"),
        ("a(?=b)", "look-around"),
        (r"(a)\1", "backreferences"),
        (r"\bword", r"cannot hold \b"),
        ("(?i)a", "cannot hold (?i)"),
        ("(?m:.)", "cannot hold (?m:.)"),
        ("(?<name>a)", "by number"),
        (r"\p{L}", r"cannot hold \p{L}"),
        ("[[:alpha:]]", "cannot hold [:alpha:]"),
        ("[a&&b]", "put a backslash"),
        ("(a*)*", "cannot be empty"),
        ("a++", "not itself repeated"),
        ("a{2}?", "leave out the '?'"),
        ("a{1001}", "from 1 to 1000"),
        ("((a){2}b){2}", "only (?:…) groups"),
        ("(x(?:y.{999}){999}){999}", "too large"),
        ("(x.{99}){999}", "too large"),
    ];
    let patterns = patterns.map(|(pattern, words)| (format!("regex_match spec.az {}", json!(pattern)), words));
    let others = [
        ("regex_match spec.az spec.az", "must be a string in quotes"),
        (r#"regex_match spec.az "\d""#, "write each backslash twice"),
        (r#"regex_replace spec.az "(a)" "\\2""#, "no group 2"),
        (r#"regex_replace spec.az "a" "\\é""#, "before a digit or a backslash"),
    ];
    for (call, words) in patterns.into_iter().chain(others.map(|(call, words)| (call.to_owned(), words))) {
        let project = release_with("packages: [boshpack]", &[("out.hbs", &format!("\n{{{{{call}}}}}"))]);
        project.run("job bundle j").fails_with(&["out.hbs:2:", words]);
    }
}

/// Patterns that are all accepted: whatever is repeated has a character of its own.
fn pattern() -> impl Strategy<Value = String> {
    let character = || {
        let classes = [".", r"\d", r"\W", r"\s", r"[\s\S]", "[^a]", r"[^\Wb]", r"[\D1]", "[a-cé-ü]", r"[\]\-^&]"];
        prop_oneof![3 => select(vec!["a", "b"]), 1 => select(vec!["é", r"\.", r"\n", "#", " "]), 3 => select(classes.to_vec())]
    };
    let signs = || select(vec!["?", "??", "*", "*?", "+", "+?"]);
    let counts = || select(vec!["{2}", "{1,3}", "{0,2}?", "{2,}", "{2,}?", "{1}", "{0,1}"]);
    let leaf = prop_oneof![
        4 => character().prop_map(str::to_owned),
        4 => (character(), prop_oneof![signs(), counts()]).prop_map(|(character, sign)| format!("{character}{sign}")),
        1 => select(vec!["^", "$", r"\A", r"\z"]).prop_map(str::to_owned),
    ];
    let nested = leaf.prop_recursive(3, 10, 3, move |inner| {
        let opening = || select(vec!["(", "(?:"]);
        prop_oneof![
            prop::collection::vec(inner.clone(), 2..4).prop_map(|parts| parts.concat()),
            (opening(), inner.clone(), inner.clone()).prop_map(|(open, a, b)| format!("{open}{a}|{b})")),
            (opening(), inner, character(), signs()).prop_map(|(open, a, b, sign)| format!("{open}{a}{b}){sign}")),
        ]
    });
    let counted = (nested.clone(), character(), counts()).prop_map(|(a, b, count)| format!("({b}{a}){count}"));
    prop_oneof![3 => nested, 1 => counted]
}

#[test]
#[ignore = "needs Ruby"]
fn generated_patterns_find_the_same_on_ruby_and_in_linear_time() {
    let config = seeded(300);
    let (cases, mut runner) = (config.cases, TestRunner::new(config));
    let texts = prop::collection::vec(r"[aaabb1 \n\r\x0b\x{a0}é٣.#\]-]{0,9}", 12);
    for _ in 0..cases / 300 {
        let patterns = prop::collection::vec(pattern(), 300).new_tree(&mut runner).unwrap().current();
        let texts = texts.new_tree(&mut runner).unwrap().current();
        let line = |pattern: &String| {
            let arguments = format!("this {}", json!(pattern));
            let calls = format!(
                r#"(regex_match {arguments}) (regex_find_all {arguments}) (regex_replace {arguments} "<\\0>")"#
            );
            format!("{{{{#each (p \"texts\")}}}}{{{{json (list {arguments} {calls})}}}}\n{{{{/each}}}}")
        };
        let template: String = patterns.iter().map(line).collect();
        let project = release_with("packages: [boshpack]\nproperties: {texts: {}}", &[("out.hbs", &template)]);
        let props = json!({ "texts": texts }).to_string();
        let [ours, theirs] =
            ["", "--as-director"].map(|flag| render(&project, &props, &format!("--file out {flag}")).succeeds());
        assert_eq!(ours.stdout.lines().count(), patterns.len() * texts.len());
        assert_eq!(ours.stdout.lines().zip(theirs.stdout.lines()).find(|(ours, theirs)| ours != theirs), None);
        assert_eq!(ours.stdout, theirs.stdout);

        project.run("job bundle j").succeeds();
        let script = r#"
            compiled = `tar -xOzf j.tgz ./templates/out.hbs`.scan(/h_regex_match\.\(.*?"regex_match"\), (".*?")\)/)
            # The oldest Ruby that is supported makes no promise of time, and has only the results to answer for.
            slow = RUBY_VERSION < "3.2" ? [] : compiled.reject { |(code)| Regexp.linear_time?(eval(code)) }
            print [compiled.size, slow]"#;
        let judged = Run::of(project.command(crate::ruby()).args(["-e", script])).succeeds();
        assert_eq!(judged.stdout, format!("[{}, []]", patterns.len()));
    }
}
