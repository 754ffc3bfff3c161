//! Random templates and values must give the same bytes, or the same first fault, natively and as ERB on real Ruby.

use std::cell::{Cell, RefCell};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::Arc;

use boshpack::internals::helper_names;
use boshpack::internals::yaml::{self, Value};
use boshpack::internals::{Fault, Faults, Position};
use boshpack::internals::{Inputs, Job, Renderer, links_from, made_up_instance};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;
use serde_json::{Value as Json, json};

use crate::support::{REPOSITORY, seeded};
use crate::{release_with, render};

const PIECES: [&str; 44] = [
    "a", "B", "on", "key", "/x", " ", "  ", "\n", "\r\n", "\t", "\"", "'", "\\", "\\n", "\\0", "<%", "<%=", "<%%",
    "%>", "-%>", "%", "<", "#{x}", "#$x", "#", "$1", ",", ":", "::1", "=", "-", "é", "日本", "Ж", "😀", "\u{2028}",
    "\u{7f}", "\u{1}", "\u{85}", "0", "1.5", ".", "}", "{ ",
];

/// Each helper, with the kinds of argument that it is meant for. `argument` says what each letter stands for.
const CALLS: &[(&str, &str)] = &[
    ("json", "*"),
    ("yaml", "*"),
    ("sh", "t"),
    ("base64", "t"),
    ("hmac", "tt"),
    ("flags", "m"),
    ("flags", "mm"),
    ("eq", "**"),
    ("ne", "**"),
    ("lt", "tt"),
    ("le", "ii"),
    ("gt", "**"),
    ("ge", "ii"),
    ("and", "**"),
    ("or", "***"),
    ("not", "*"),
    ("if", "***"),
    ("if", "**"),
    ("coalesce", "***"),
    ("semver", "vr"),
    ("add", "ii"),
    ("type_of", "*"),
    ("concat", "ttt"),
    ("join", "lt"),
    ("split", "tt"),
    ("wrap", "ltt"),
    ("replace", "ttt"),
    ("indent", "ti"),
    ("trim", "t"),
    ("upper", "t"),
    ("lower", "t"),
    ("starts_with", "tt"),
    ("cidr_host", "ni"),
    ("list", "**"),
    ("dict", "t*t*"),
    ("lookup", "mt"),
    ("lookup", "li"),
    ("len", "*"),
    ("keys", "m"),
    ("contains", "**"),
    ("contains", "tt"),
    ("append", "ll"),
    ("pluck", "lt"),
    ("sort", "l"),
    ("sort", "lt"),
    ("compact", "*"),
    ("omit", "ml"),
    ("merge", "mm"),
    ("merge", "mmm"),
    ("pretty_json", "*"),
    ("base64_decode", "e"),
    ("url_escape", "t"),
    ("sub", "bb"),
    ("mul", "bb"),
    ("div", "bb"),
    ("div_up", "bb"),
    ("mod", "bb"),
    ("min", "ii"),
    ("max", "**"),
    ("int", "*"),
    ("int", "d"),
    ("filter", "lf"),
    ("filter", "lfi"),
    ("reject", "lf*"),
    ("unique", "l"),
    ("unique", "lf"),
    ("regex_match", "tp"),
    ("regex_find_all", "tp"),
    ("regex_replace", "tpw"),
];

/// The least integer that fits.
const LEAST: &str = r#"(mul (int "-85070591730234615865843651857942052864") 2)"#;

const SPEC: &str = r#"
consumes: [{name: db, type: db, optional: true}, {name: absent, type: db, optional: true}]
properties:
  t: {default: ":text"}
  i: {default: 2}
  l: {default: [3, 1.5, 2]}
  m: {default: {z: 2.0, b: {order: 1}}}
  any.x: {}
  any.z: {default: [1.0e+20, 0.00001, 18446744073709551616, -0.5]}
  derived: {computed: '{{#each (p "l")}}{{json this}}{{/each}}-{{spec.az}}'}
  shaped: {computed: {k: ['{{p "derived"}}', '{{p "any.x" null}}', 1]}, merge: true}
"#;

fn text() -> BoxedStrategy<String> {
    prop::collection::vec(select(&PIECES[..]), 0..4).prop_map(|pieces| pieces.concat()).boxed()
}

fn scalar() -> BoxedStrategy<Json> {
    let floats = prop_oneof![
        select(&[0.5, -1.25, 1e-7, 1e15, 1.5e15, 1125899906842624.2, 1.5e16, 123456.789, 1e300][..]),
        prop::num::f64::NORMAL
    ];
    prop_oneof![
        5 => text().prop_map(Json::from),
        2 => (-1..4i64).prop_map(Json::from),
        1 => any::<i64>().prop_map(Json::from),
        1 => floats.prop_map(Json::from),
        2 => select(vec![json!(null), json!(true), json!(false), json!({"remove": true}), json!({"order": 2}), json!({"order": 1, "value": "v"})]),
    ]
    .boxed()
}

fn map_of(values: BoxedStrategy<Json>) -> BoxedStrategy<Json> {
    let keys = prop_oneof![
        select(&["a", "b", "z", "k"][..]).prop_map(str::to_owned),
        text().prop_map(|key| format!("k{key}"))
    ];
    prop::collection::vec((keys, values), 0..4).prop_map(|entries| entries.into_iter().collect()).boxed()
}

fn value() -> BoxedStrategy<Json> {
    scalar()
        .prop_recursive(3, 12, 3, |inner| {
            prop_oneof![prop::collection::vec(inner.clone(), 0..4).prop_map(Json::from), map_of(inner)]
        })
        .boxed()
}

fn one_of(options: &'static [&'static str]) -> BoxedStrategy<String> {
    select(options).prop_map(str::to_owned).boxed()
}

/// An argument that is nearly always of the kind asked for.
fn argument(kind: char, anything: BoxedStrategy<String>) -> BoxedStrategy<String> {
    let fitting = match kind {
        't' => prop_oneof![
            text().prop_map(|text| json!(text).to_string()),
            one_of(&[r#"(p "t")"#, r#"(p "derived")"#, "spec.az", r#""a""#])
        ]
        .boxed(),
        'i' => one_of(&[r#"(p "i")"#, "0", "3", "-1", "spec.index"]),
        'l' => one_of(&[
            r#"(p "l")"#,
            r#"(p "any.z")"#,
            r#"["b", "a", "z"]"#,
            r#"[{"a": 0, "k": 2}, 2, {"k": 2.0, "a": -0.0}, [3], 2.0, "2", {"a": 3}, [3.0]]"#,
            r#"(keys (p "m"))"#,
            r#"(lookup (link "db") "instances")"#,
        ]),
        'm' => one_of(&[
            r#"(p "m")"#,
            r#"(p "shaped")"#,
            r#"{"a": {"b": null, "z": 1}, "z": [1, "x"]}"#,
            "spec.release",
            "null",
        ]),
        'v' => one_of(&[r#""1.34.3""#, r#""v1.9-rc.1""#, r#""2""#, r#""1..2""#, r#""1.2.3.4""#, r#""01.34+x""#]),
        'r' => one_of(&[
            r#"">=1.30 <1.35""#,
            r#""< 1.10 || 2""#,
            r#""!=1.34,>1""#,
            r#""=>1""#,
            r#""1 ||""#,
            r#""""#,
            r#""<= 1.34""#,
        ]),
        'n' => one_of(&[
            r#""10.1.2.3/16""#,
            r#""0.0.0.0/0""#,
            r#""10.0.0.0/32""#,
            r#""10.0.0.256/8""#,
            r#""010.0.0.0/8""#,
            r#""::/0""#,
        ]),
        'b' => {
            one_of(&[r#"(p "i")"#, "7", "-7", "2", "-1", r#"(int "-85070591730234615865843651857942052864")"#, LEAST])
        }
        'd' => one_of(&[r#""-012""#, r#""+7""#, r#""1_0""#, r#""--1""#, r#""""#, r#""1\n""#, "-2.9"]),
        'e' => one_of(&[r#"(base64 (p "t"))"#, r#""w6\nk=\n""#, r#""w6k""#, r#""w6l=""#, r#""/w==""#, r#""YQ==YQ==""#]),
        'f' => one_of(&[r#""a""#, r#""index""#, r#""az""#, r#""0""#]),
        // A pattern must be a literal, and a replacement names groups only if it is one.
        'p' => return one_of(&[r#""(\\w)|\\s*""#, r#""^(.)""#, r#""([^a]+?)%>|$""#]),
        'w' => return one_of(&[r#""\\1\\\\\\0""#, r#"(p "t")"#]),
        _ => return anything,
    };
    // A call whose arguments are all literals would be worked out at compile time, and never reach Ruby.
    let hidden = fitting.prop_map(|argument| format!("(if spec.az {argument})"));
    prop_oneof![12 => hidden, 1 => anything].boxed()
}

fn expression(names: &'static [&'static str]) -> BoxedStrategy<String> {
    let known = one_of(&[
        r#"(p "t")"#,
        r#"(p "i")"#,
        r#"(p "l")"#,
        r#"(p "m")"#,
        r#"(p "any")"#,
        r#"(p "any.x" "none")"#,
        r#"(p "m.a" null)"#,
        r#"(p "shaped")"#,
        r#"(p ["any.x", "t"])"#,
        r#"(p "t.a" 0)"#,
        r#"(link "db")"#,
        "spec.networks",
        "spec.bootstrap",
        "spec.links.absent.address",
    ]);
    let failing = one_of(&[r#"(p "any.x")"#, r#"(link "absent")"#, r#"(p "i.a")"#, r#"(fail "on purpose")"#]);
    let leaf = prop_oneof![16 => known, 8 => one_of(names), 4 => text().prop_map(|text| json!(text).to_string()), 1 => failing];
    leaf.prop_recursive(2, 6, 3, |inner| {
        let calls = CALLS.iter().map(|(name, kinds)| {
            let arguments: Vec<_> = kinds.chars().map(|kind| argument(kind, inner.clone())).collect();
            arguments.prop_map(move |arguments| format!("({name} {})", arguments.join(" ")))
        });
        prop::strategy::Union::new(calls)
    })
    .boxed()
}

fn tag(content: impl Strategy<Value = String> + 'static) -> BoxedStrategy<String> {
    let tilde = || one_of(&["", "", "", "~"]);
    (tilde(), content, tilde()).prop_map(|(before, content, after)| format!("{{{{{before}{content}{after}}}}}")).boxed()
}

fn body(depth: u32, names: &'static [&'static str], partials: bool) -> BoxedStrategy<String> {
    let expression = expression(names);
    let mut parts = vec![
        (5, text().prop_map(|text| text + "|").boxed()),
        (4, one_of(&["\n", "\n  ", "{{! note\n}}", r"\{{"])),
        (8, tag(expression.clone().prop_map(|value| format!("json {value}")))),
        (
            1,
            tag(argument('t', expression.clone())
                .prop_map(|value| {
                    value.strip_prefix('(').and_then(|call| call.strip_suffix(')')).unwrap_or_default().to_owned()
                })
                .prop_filter("a call", |call| call.starts_with("if "))),
        ),
    ];
    if partials {
        parts.push((1, tag(expression.clone().prop_map(|value| format!("> part given={value}")))));
    }
    if depth > 0 {
        let (same, looped) = (
            body(depth - 1, names, partials),
            body(depth - 1, &["item", "key", "this", "item.a", "@index", "@first", "@last", "@key"], partials),
        );
        let block = |name: &'static str, start: BoxedStrategy<String>, inner: BoxedStrategy<String>| {
            let otherwise =
                (tag(one_of(&["else", "else", r#"else if_p "any.x""#, r#"else if (p "i")"#])), same.clone());
            let otherwise =
                prop::option::weighted(if matches!(name, "indent" | "sh") { 0.001 } else { 0.4 }, otherwise);
            let parts = (
                tag(start.prop_map(move |start| format!("#{name} {start}"))),
                inner,
                otherwise,
                tag(Just(format!("/{name}"))),
            );
            let is_helper = matches!(name, "indent" | "sh");
            (
                1,
                parts
                    .prop_map(move |(open, inner, other, close)| {
                        open + &inner
                            + &other.filter(|_| !is_helper).map(|(tag, body)| tag + &body).unwrap_or_default()
                            + &close
                    })
                    .boxed(),
            )
        };
        let collection = prop_oneof![argument('l', expression.clone()), argument('m', expression.clone())];
        parts.extend([
            block("if", expression.clone(), same.clone()),
            block("unless", expression.clone(), same.clone()),
            block("each", collection.prop_map(|over| format!("{over} as |item key|")).boxed(), looped),
            block("with", expression, body(0, &["this", "a", "this.[0]"], partials)),
            block(
                "if_p",
                one_of(&[r#""any.x" "t" as |x y|"#, r#""m.a" "derived" as |x y|"#]),
                body(0, &["x", "y"], partials),
            ),
            block(
                "if_link",
                one_of(&[r#""db" as |db|"#, r#""absent" as |db|"#]),
                body(0, &["db.properties.v", "db.instances.[0].az"], partials),
            ),
            block("indent", one_of(&["2"]), same.clone()),
            block("sh", one_of(&[""]), same.clone()),
        ]);
    }
    prop::collection::vec(prop::strategy::Union::new_weighted(parts), 1..5).prop_map(|parts| parts.concat()).boxed()
}

fn props() -> impl Strategy<Value = Json> {
    let list =
        prop_oneof![prop::collection::vec(value(), 0..4), prop::collection::vec(text().prop_map(Json::from), 0..4)];
    let shaped = prop::option::of(map_of(value()));
    (text(), -1..300i64, list, map_of(value()), value(), shaped)
        .prop_map(|(t, i, l, m, x, shaped)| json!({"t": t, "i": i, "l": l, "m": m, "any": {"x": x}, "shaped": shaped}))
}

fn node(json: &Json) -> yaml::Node {
    let text = boshpack::internals::json_helper(&json.into());
    yaml::parse(text.as_bytes(), &Position::file("input")).unwrap()
}

/// What a director would say of a fault: its text, and the line of the template itself.
fn as_a_director_says(fault: &Fault) -> (String, String) {
    let reached_from = fault.notes.iter().find_map(|note| note.strip_prefix("reached from "));
    let at = fault.position.as_ref().unwrap();
    (fault.message.clone(), reached_from.map_or_else(|| at.moved(at.line as usize, 0).to_string(), str::to_owned))
}

#[test]
fn the_generator_calls_every_helper() {
    let elsewhere = ["p", "link", "fail"];
    let missed: Vec<_> = helper_names()
        .filter(|name| !elsewhere.contains(name) && CALLS.iter().all(|(called, _)| called != name))
        .collect();
    assert_eq!(missed, [""; 0]);
}

#[test]
#[ignore = "needs Ruby"]
fn native_rendering_equals_the_compiled_erb_on_ruby() {
    let project = release_with(SPEC, &[("out.hbs", "")]);
    let (native, director) = (Renderer::new(false), Arc::new(Renderer::new(true)));
    let (rendered, failed) = (Cell::new(0), Cell::new(0));
    let inputs = (body(2, &["spec.id"], true), body(1, &["given"], false), props(), value());
    let config = seeded(1500);
    let cases = config.cases;
    let outcome = TestRunner::new(config).run(&inputs, |(template, partial, props, linked)| {
        project.file("jobs/j/templates/out.hbs", &template).file("jobs/_part.hbs", partial);
        let job = Job::read(&project.root(), "j").unwrap();
        // Now and then `with` is given a link, whose fields are checked before anything is rendered.
        prop_assume!(!job.faults.to_string().contains("a link has no field"));
        prop_assert!(job.faults.is_empty(), "{}", job.faults);
        let code = &job.templates[1].erb().unwrap().code;
        prop_assert!(code.iter().filter(|byte| **byte == b'\n').count() <= template.matches('\n').count());

        let properties = job.bind(&node(&props), &mut Faults::new());
        let links = json!({"db": {"instances": [{"az": "z2", "index": 1}, {"index": 0}], "properties": {"v": linked}, "address": "db"}});
        let links = links_from(&node(&links), &job, &mut Faults::new());
        let inputs = Inputs { properties: &properties, links: &links, spec: &made_up_instance(&job, "demo", "1") };
        let [ours, theirs] = [&native, &*director].map(|renderer| {
            let files = renderer.render(&job, &inputs).map_err(|faults| as_a_director_says(&faults[0]))?;
            Ok::<_, (String, String)>(String::from_utf8(files[1].content.clone()).unwrap())
        });
        if ours.is_ok() { &rendered } else { &failed }.update(|count| count + 1);
        prop_assert_eq!(ours, theirs);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(rendered.get() > cases / 2 && failed.get() > cases / 20, "{rendered:?} rendered and {failed:?} failed");
}

#[test]
#[ignore = "needs Ruby"]
fn native_rendering_equals_the_compiled_erb_under_create_env() {
    let project = release_with(SPEC, &[("out.hbs", "")]);
    let mut ruby = project.command(crate::ruby());
    let script = format!("{REPOSITORY}/tests/job/create_env.rb");
    let mut ruby = ruby.args(["-EUTF-8", &script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let pipes = RefCell::new((ruby.stdin.take().unwrap(), BufReader::new(ruby.stdout.take().unwrap()).lines()));
    let spec = Value::from(&json!({
        "index": 0, "id": "i", "az": "unknown", "bootstrap": true, "job": {"name": "j"}, "deployment": "d",
        "networks": {"default": {"ip": "", "netmask": "", "gateway": ""}},
    }));
    let rendered = Cell::new(0);
    let inputs = (body(2, &["spec.id", "spec.job"], true), body(1, &["given"], false), props());
    let config = seeded(500);
    let cases = config.cases;
    let outcome = TestRunner::new(config).run(&inputs, |(template, partial, props)| {
        project.file("jobs/j/templates/out.hbs", &template).file("jobs/_part.hbs", partial);
        let job = Job::read(&project.root(), "j").unwrap();
        let mut properties = job.bind(&node(&props), &mut Faults::new());
        // They reach create-env's Ruby as JSON, which has no symbols.
        properties.values = Value::from(&json!(properties.values));
        let inputs = Inputs { properties: &properties, links: &Default::default(), spec: &spec };
        let ours = Renderer::new(false).render(&job, &inputs).map_err(|faults| faults[0].message.clone());
        let ours = ours.map(|files| String::from_utf8(files[1].content.clone()).unwrap());

        let (requests, replies) = &mut *pipes.borrow_mut();
        let code = str::from_utf8(&job.templates[1].erb().unwrap().code).unwrap();
        writeln!(requests, "{}", json!([code, properties.values, spec])).unwrap();
        let theirs: Result<String, String> = serde_json::from_str(&replies.next().unwrap().unwrap()).unwrap();
        rendered.update(|count| count + u32::from(ours.is_ok()));
        prop_assert_eq!(ours, theirs);
        Ok(())
    });
    drop(pipes);
    ruby.wait().unwrap();
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(rendered.get() > cases / 4, "only {rendered:?} rendered");
}

#[test]
#[ignore = "needs Ruby"]
fn floats_print_as_ruby_prints_them() {
    let near_the_switch = (any::<i64>(), 0..22).prop_map(|(digits, shift)| (digits >> 10) as f64 / 2f64.powi(shift));
    let round = (1..1000, -8..20).prop_map(|(digits, power)| f64::from(digits) * 10f64.powi(power));
    let floats = prop::collection::vec(prop_oneof![near_the_switch, round, prop::num::f64::NORMAL], 3000);
    let outcome = TestRunner::new(seeded(1)).run(&floats.no_shrink(), |floats| {
        let written: Vec<_> =
            floats.iter().map(|float| format!("{float:.17e}").replace("e", "e+").replace("+-", "-")).collect();
        let spec = format!("properties: {{l: {{default: [{}]}}}}", written.join(", "));
        let project = release_with(&spec, &[("out.hbs", "{{#each (p \"l\")}}{{this}}\n{{/each}}")]);
        let [ours, theirs] =
            ["", "--as-director"].map(|flag| render(&project, "", &format!("--file out {flag}")).succeeds());
        prop_assert_eq!(ours.stdout.lines().count(), floats.len());
        prop_assert_eq!(ours.stdout.lines().zip(theirs.stdout.lines()).find(|(ours, theirs)| ours != theirs), None);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
#[ignore = "needs Ruby"]
fn a_template_long_enough_to_be_cut_into_blocks_keeps_its_output_and_its_lines() {
    let line = "{{#if (p \"a\")}}{{#upper}}{{p \"a\"}}{{/upper}}{{else}}none{{/if}}{{#sh}}{{p \"a\"}}{{/sh}}";
    let long = format!("{line}\n").repeat(150);
    let template = format!(
        "{}{{{{p \"first\"}}}}\n{{{{#each (p \"l\")}}}}\n{long}{{{{/each}}}}\n{{{{p \"last\"}}}}",
        line.repeat(50)
    );
    let project = release_with(
        "properties: {a: {default: x}, l: {default: [1, 2]}, first: {}, last: {}}",
        &[("out.hbs", &template)],
    );
    for (props, words) in [("last: 1", "out.hbs:1"), ("first: 1", "out.hbs:154")] {
        let run = render(&project, props, "--as-director --json").exits(1);
        assert!(run.stderr.contains(&format!("{words}\n")), "{}", run.stderr);
    }
    let [ours, theirs] =
        ["", "--as-director"].map(|flag| render(&project, "{first: 1, last: 2}", flag).succeeds().stdout);
    assert_eq!(ours, theirs);
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn no_text_makes_the_compiler_panic(pieces in prop::collection::vec(select(vec![
        "{{", "}}", "{{#if ", "{{/if}}", "{{else}}", "{{else ", "{{#each ", "{{/each}}", "{{> ", "{{!", "--", "~", "\\", "\"", "'", "(", ")", "[", "]",
        "{", "}", " ", "\n", "p ", "spec", ".", "../", "@", "this", " as |", "|", "=", "é", "1", "-", "^", "&", "*", "#", "/", "@root", "null",
    ]), 0..14)) {
        let template = pieces.concat();
        let project = release_with("packages: [boshpack]", &[("out.hbs", &template)]);
        let job = Job::read(&project.root(), "j").unwrap();
        prop_assert_eq!(job.bundle("demo").is_ok(), job.faults.is_empty());
        prop_assert!(job.faults.iter().all(|fault| fault.position.as_ref().is_some_and(|at| at.line > 0)));
    }

    #[test]
    fn json_and_yaml_read_back_as_the_value_written(json in value()) {
        let value = (&json).into();
        for text in [boshpack::internals::json_helper(&value), boshpack::internals::yaml_helper(&value)] {
            let read = yaml::parse(text.as_bytes(), &Position::default()).unwrap();
            prop_assert_eq!(&yaml::route::as_written(&read), &value, "{}", text);
            prop_assert_eq!(&yaml::route::from_spec(&read, "", &mut Faults::new()), &value, "{}", text);
        }
    }
}
