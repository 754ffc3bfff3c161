//! The template language, rendered natively. `twins` holds Ruby to the same results.

use crate::support::Run;
use crate::{out, release_with, render};

const SPEC: &str =
    "properties: {a: {}, b: {}, flag: {default: false}}\nconsumes: [{name: db, type: db, optional: true}]";

#[track_caller]
fn assert_renders(props: &str, cases: &[(&str, &str)]) {
    for (template, expected) in cases {
        assert_eq!(out(&release_with(SPEC, &[("out.hbs", template)]), props), *expected, "{template}");
    }
}

#[test]
fn properties_are_read_as_in_erb_and_nothing_is_escaped() {
    assert_renders(
        "a: '<&=\">'",
        &[
            (r#"{{p "a"}} {{{p "a"}}}"#, "<&=\"> <&=\">"),
            (r#"{{p "b" "none"}} {{p ["b", "flag"]}} {{spec.properties.flag}}"#, "none false false"),
            (r#"{{#if_p "flag" as |f|}}{{f}}{{/if_p}}"#, "false"),
            (
                r#"{{#if_p "a" "b"}}both{{else if_link "db"}}db{{else if_p "flag" "a" "a" as |f x y|}}{{f}}{{len y}}{{else}}no{{/if_p}}"#,
                "false5",
            ),
        ],
    );
    assert_renders("a: ['::1', ':8080']", &[(r#"{{join (p "a") " "}}"#, "::1 :8080")]);
}

#[test]
fn blocks_follow_handlebars() {
    assert_renders(
        "a: [{k: [1, 2]}, {k: []}]\nb: {z: 0, m: ''}",
        &[
            (
                r#"{{#each (p "a")}}{{#each k}}{{@../index}}.{{@index}}={{this}}/{{len ../k}} {{else}}none{{spec.index}}{{/each}}{{/each}}"#,
                "0.0=1/2 0.1=2/2 none0",
            ),
            (
                r#"{{#each (p "b") as |v k|}}{{#if @first}}[{{/if}}{{k}}{{@key}}{{#unless v}}!{{/unless}}{{#if @last}}]{{/if}}{{/each}}"#,
                "[mm!zz!]",
            ),
            (r#"{{#with (p "a") as |l|}}{{l.[0].k.[1]}}{{/with}}{{#with (p "flag")}}x{{else}}-{{/with}}"#, "2-"),
            (
                r#"{{#let (p "flag") 1.5 as |f g|}}{{f}} {{g}}{{/let}} {{#json}}a "{{spec.az}}"{{/json}}"#,
                r#"false 1.5 "a \"z1\"""#,
            ),
        ],
    );
}

#[test]
fn white_space_follows_handlebars() {
    assert_renders(
        "",
        &[
            ("a\n  {{#if true}}\n  b\n  {{! note }}\n  {{else}}\n  c\n  {{/if}}\nd", "a\n  b\nd"),
            ("a \n {{~spec.az~}} \n b", "az1b"),
            ("{{#if true~}}\n{{spec.az}} x {{!-- }} --}} y{{/if}}", "z1 x  y"),
            (r"\{{spec.az}} \\{{spec.az}} }} <% %> #{x}", r"{{spec.az}} \z1 }} <% %> #{x}"),
        ],
    );
}

#[test]
fn helpers_do_what_the_manual_says() {
    assert_renders(
        "a: {k: [1, {q: 'on'}], s: \"l1\\nl2\", e: {}}",
        &[
            (r#"{{json (p "a")}}"#, r#"{"e":{},"k":[1,{"q":"on"}],"s":"l1\nl2"}"#),
            (r#"{{indent (yaml (p "a")) 1}}"#, " e: {}\n k:\n - 1\n - q: \"on\"\n s: \"l1\\nl2\""),
            (
                r#"{{base64 "é"}} {{replace "a.b" "." "\\0"}} {{json (split "a  b" " ")}} {{upper (trim " é a ")}}"#,
                r#"w6k= a\0b ["a","","b"] é A"#,
            ),
            (
                r#"{{coalesce null "" 0 1}} {{or false (eq 2 2.0)}} {{and false (p "b")}} {{if (lt "a" "b") "x" (p "b")}}"#,
                "0 true false x",
            ),
            (
                r#"{{semver "v1.34.3" ">= 1.30, <=1.34"}} {{semver "1.9" ">=1.30 || 2"}} {{cidr_host "10.1.2.3/16" 258}}"#,
                "true false 10.1.1.2",
            ),
            (
                r#"{{join (wrap (pluck (sort [{"i":2},{"i":1}] "i") "i") "<" ">") ""}} {{json (omit (compact (dict b=1 a="" c=2)) ["c"])}}"#,
                r#"<1><2> {"b":1}"#,
            ),
            (
                r#"{{sub 1 3}} {{mul (int "-012") (int 2.9)}} {{div -7 2}} {{div_up 7 2}} {{mod -7 2}} {{min 1.5 2}} {{max 1 2}}"#,
                "-2 -24 -4 4 1 1.5 2",
            ),
            (
                r#"{{#let [{"a":1},{"a":0},{"a":1.0}] as |l|}}{{json (list (filter l "a") (filter l "a" 0) (reject l "a" 1) (unique l))}}{{/let}}"#,
                r#"[[{"a":1},{"a":1.0}],[{"a":0}],[{"a":0}],[{"a":1},{"a":0}]]"#,
            ),
            (r#"{{pretty_json {"a": [], "b": [{}]} }}"#, "{\n  \"a\": [],\n  \"b\": [\n    {}\n  ]\n}"),
            (r#"{{base64_decode "w6\nk="}} {{url_escape "a b/é~+"}}"#, "é a%20b%2F%C3%A9~%2B"),
        ],
    );
}

#[test]
#[ignore = "needs Ruby"]
fn hmac_equals_that_of_openssl_for_keys_around_the_block_size() {
    let project = release_with(
        SPEC,
        &[
            ("out.hbs", r#"{{#each (p "a")}}{{hmac (p "b") this}} {{/each}}"#),
            (
                "openssl.erb",
                r#"<% p("a").each do |key| %><%= OpenSSL::HMAC.hexdigest("SHA256", key, p("b")) %> <% end %>"#,
            ),
        ],
    );
    let keys = [1, 62, 63, 64, 200].map(|length| format!("é{}", "k".repeat(length)));
    let props = format!("a: [{}]\nb: 日本", keys.join(", "));
    let expected = render(&project, &props, "--file openssl").succeeds().stdout;
    assert_eq!(expected.len(), keys.len() * 65);
    for flag in ["", "--as-director"] {
        assert_eq!(render(&project, &props, &format!("--file out {flag}")).succeeds().stdout, expected);
    }
}

#[test]
#[ignore = "needs Ruby"]
fn pretty_json_and_url_escape_equal_what_erb_templates_call() {
    let erb = r#"<%= JSON.pretty_generate(p("a")) %> <%= ERB::Util.url_encode(p("b")) %>"#;
    let project =
        release_with(SPEC, &[("out.hbs", r#"{{pretty_json (p "a")}} {{url_escape (p "b")}}"#), ("ruby.erb", erb)]);
    let ascii: String = (' '..='~').collect();
    let props = format!("a: {{k: [1.5, [{{q: null}}]], s: \"é\\n\"}}\nb: {}", serde_json::json!(ascii + "日"));
    assert_eq!(out(&project, &props), render(&project, &props, "--file ruby").succeeds().stdout);
}

#[test]
fn a_shell_word_reaches_the_variable_unchanged() {
    let project = release_with(SPEC, &[("out.hbs", "PW={{sh (p \"a\")}}\nprintf %s \"$PW\"")]);
    let script = out(&project, r#"a: "a$1 'b `c` \"d\" \\ \n!""#);
    assert_eq!(Run::of(project.command("sh").args(["-c", &script])).succeeds().stdout, "a$1 'b `c` \"d\" \\ \n!");
}

#[test]
fn a_partial_takes_arguments_and_indents_its_lines_but_not_its_values() {
    let project = release_with(SPEC, &[("out.hbs", "top:\n  {{> entry name=\"a\" count=(add 1 1)}}\nend")]);
    project.file("jobs/_entry.hbs", "{{name}}: {{count}}\n\n{{#if_p name as |v|}}\nv: {{v}}\n{{/if_p}}\n");
    assert_eq!(out(&project, "a: \"x\\ny\""), "top:\n  a: 2\n\n  v: x\ny\nend");
    project.file("jobs/_entry.hbs", "\n{{p name}}");
    render(&project, "", "").fails_with(&["--> jobs/_entry.hbs:2", "reached from jobs/j/templates/out.hbs:2"]);
}

#[test]
fn mistakes_stop_the_build_with_a_place_and_a_suggestion() {
    for (template, words) in [
        ("{{sepc.id}}", "did you mean 'spec'"),
        ("{{spec.adress}}", "did you mean 'address'"),
        ("{{flag}}", r#"write (p "flag")"#),
        (r#"{{p "flga"}}"#, "did you mean 'flag'"),
        (r#"{{p (concat spec.az)}}"#, "must be a string in quotes"),
        (r#"{{#if_link "bd"}}{{/if_link}}"#, "consumes no link 'bd'"),
        (r#"{{#if_link "db" as |db|}}{{#each db.instances}}{{adress}}{{/each}}{{/if_link}}"#, "did you mean 'address'"),
        ("{{#eahc spec}}{{/eahc}}", "did you mean 'each'"),
        ("{{#if true}}", "never closed"),
        ("{{#if true}}{{/each}}", "expected {{/if}}"),
        ("{{else}}", "not inside a block"),
        ("{{p \"a}}", "never closed"),
        (r#"{{(link "db").address}}"#, "lookup"),
        (r#"{{#if p "a"}}{{/if}}"#, "put a call in brackets"),
        ("{{join 1}}", "takes 2 arguments, not 1"),
        ("{{@index}}", "not inside an '#each'"),
        ("{{> nothing}}", "jobs/_nothing.hbs"),
    ] {
        let project = release_with(&format!("{SPEC}\npackages: [boshpack]"), &[("out.hbs", &format!("\n{template}"))]);
        project.run("job bundle j").fails_with(&["out.hbs:2:", words]);
    }
}

#[test]
fn null_lists_and_maps_cannot_be_printed_and_fail_hides_values() {
    let project = release_with(
        SPEC,
        &[("out.hbs", "{{p \"b\" null}}\n{{p \"a\"}}\n{{fail (concat \"bad: \" (upper (json (p \"a\"))))}}")],
    );
    let run = render(&project, "a: [hunter2]", "").fails_with(&[
        "cannot print null",
        "cannot print a list",
        "bad: [\"<redacted>\"]",
    ]);
    run.never_shows("HUNTER2");
}

#[test]
fn input_past_a_limit_is_refused() {
    let refused = |template: &str, words| {
        let project = release_with("", &[("out.hbs", template)]);
        project.file("jobs/_ring.hbs", "{{> ring}}").file("jobs/_p0.hbs", "x");
        (1..40)
            .for_each(|n| _ = project.file(&format!("jobs/_p{n}.hbs"), format!("{{{{> p{0}}}}}{{{{> p{0}}}}}", n - 1)));
        render(&project, "", "").fails_with(&[words]);
    };
    refused("{{> ring}}", "ring -> ring");
    refused("{{> p39}}", "over the limit");
    refused(&"{{#if true}}".repeat(100_000), "nest more than 64");
    refused(&format!("{{{{not {}1{}}}}}", "(not ".repeat(2000), ")".repeat(2000)), "nested brackets");
    let forty_times = |call: &str| {
        let step = format!("{{{{#let {call} as |a|}}}}");
        format!("{{{{#let [1] as |a|}}}}{}{{{{json a}}}}{}", step.repeat(40), "{{/let}}".repeat(41))
    };
    let deeper = format!("{}a{}", "(list ".repeat(60), ")".repeat(60));
    for call in ["(list a a a a)", "(append a a a a)", "(dict x=a y=a z=a)", &deeper] {
        refused(&forty_times(call), "builds a value over the limit");
    }
}
