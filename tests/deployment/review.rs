//! How a diff reads: its summary, folding, keys, long lines, Markdown and levels of masking.

use proptest::prelude::*;
use serde_json::{Value as Json, json};

use crate::shop::{self, MANIFEST, changed, shop};
use crate::support::{Project, Run, seeded};

const TITLE: &str = "/web/jobs/0/properties/title";

/// The shop, in which `web` writes one file from these properties.
fn with_template(properties: &str, name: &str, template: &str) -> Project {
    let project = shop();
    shop::job(&project, "demo", "app", &format!("properties: {properties}"), name, template);
    project
}

/// The changed lines of `web`'s file, when its title goes from one value to another.
fn lines(project: &Project, flags: &str, old: &Json, new: &Json) -> Vec<String> {
    project.file("old.yml", json!({ "title": old }).to_string()).file("new.yml", json!({ "title": new }).to_string());
    shop::ops(project, "both.yml", &[(TITLE, "((title))")]);
    let line = format!("diff --json -o both.yml --old-vars-file old.yml --new-vars-file new.yml {flags}");
    file_lines(&changed(project, &line, &[]))
}

fn file_lines(run: &Run) -> Vec<String> {
    let result = run.json();
    let reasons = result["changes"].as_array().unwrap_or_else(|| panic!("{run:?}")).last().map(|last| &last["reasons"]);
    let lines = reasons.and_then(|reasons| reasons.as_array()?.last()?["lines"].as_array());
    lines.into_iter().flatten().map(|line| line.as_str().unwrap().to_owned()).collect()
}

/// Adds groups like `web`, with these names.
fn with_groups(names: &[&str]) -> Project {
    let project = shop();
    let web = &MANIFEST[MANIFEST.find("- name: web").unwrap()..];
    let more: String = names.iter().map(|name| web.replace("name: web", &format!("name: {}", json!(name)))).collect();
    project.file("shop.yml", format!("{MANIFEST}{more}"));
    project
}

#[test]
fn a_change_that_groups_share_is_told_once_after_the_summary() {
    let project = with_groups(&["api", "admin"]);
    let changes = [("/db/jobs/0/properties/port", "1"), ("/web/vm_type", "large")];
    let expected = "\
3 instances to recreate, 8 instances to restart, 0 instances unchanged
  recreate: web/0-2
  restart: db/0-1, api/0-2, admin/0-2

Shared change 1, on web/0-2, api/0-2, admin/0-2:
  app: link store changes in port
  app: file config/conf changes (as on web/0)
    @@ -1,4 +1,4 @@
     title=<redacted>
    -port=<redacted>
    +port=1
     db=10.1.1.20
     db=10.1.2.2

db/0-1: restart
  db: property port changes
  db: file config/conf changes (as on db/0)
    @@ -1 +1 @@
    -port=<redacted>
    +port=1

web/0-2: recreate
  shared change 1
  VM changes in cpu

api/0-2: restart
admin/0-2: restart
  shared change 1
";
    assert_eq!(changed(&project, "diff", &changes).succeeds().stdout, expected);
    let result = changed(&project, "diff --json", &changes).json();
    assert_eq!(result["changes"][3]["reasons"], result["changes"][2]["reasons"]);
}

#[test]
fn lines_that_differ_only_in_their_own_instance_are_folded_and_others_are_not() {
    let project = with_groups(&["api", "admin"]);
    let template = "{{spec.name}} {{spec.ip}} {{spec.id}} {{p \"title\"}} {{p \"a\"}}{{p \"b\"}}{{p \"c\"}}\n";
    let spec = "properties: {title: {}, a: {default: 1}, b: {default: 1}, c: {default: 1}}";
    shop::job(&project, "demo", "app", spec, "conf.hbs", template);
    let changes = [
        ("/instance_groups/1/jobs/0/properties", "{title: New, a: 2, b: 2, c: 2}"),
        ("/instance_groups/2/jobs/0/properties", "{title: New, a: 2, b: 2, c: 2}"),
        ("/instance_groups/3/jobs/0/properties", "{title: Odd, a: 2, b: 2, c: 2}"),
    ];
    changed(&project, "diff --redact secrets", &changes).succeeds().prints(&[
        "on web/0-2, api/0-2, admin/0-2:\n  app: properties change: a, b, c, title\n\n",
        "on web/0-2, api/0-2:\n  app: file config/conf changes (as on web/0)\n",
        "admin/0-2: restart\n  shared change 1\n  app: file config/conf changes (as on admin/0)\n",
    ]);
}

#[test]
fn markdown_keeps_names_and_lines_as_text() {
    let project = with_groups(&["a`|<b>@c"]);
    project.file("demo/jobs/app/templates/conf.hbs", "````\n{{p \"title\"}}\n");
    let changes = [("/instance_groups/2/jobs/0/properties/title", "'</details>'"), ("/db/instances", "1")];
    let expected = "\
### 3 instances to restart, 1 instance to delete, 4 instances unchanged

| Action | Instances | Which |
|---|--:|---|
| restart | 3 | `` a`\\|<b>@c/0-2 `` |
| delete | 1 | `db/1` |

<details><summary><code>a`|&lt;b&gt;@c/0-2</code>: restart</summary>

`````diff
# app: property title changes
# app: file config/conf changes (as on a`|<b>@c/0)
@@ -1,2 +1,2 @@
 ````
-Shop
+</details>
`````

</details>
";
    assert_eq!(changed(&project, "diff --markdown --no-redact", &changes).succeeds().stdout, expected);
    changed(&project, "diff --markdown", &changes).succeeds().never_shows("Shop");
    changed(&project, "diff --markdown --json", &changes).exits(2);
}

#[test]
fn a_long_diff_is_cut_and_says_so() {
    let project = with_template("{title: {}}", "conf.hbs", "{{#each (p \"title\") as |n|}}\nat {{n}}\n{{/each}}\n");
    let numbers = json!((0..9000).collect::<Vec<_>>()).to_string();
    shop::ops(&project, "both.yml", &[(TITLE, "[]")]);
    let diff =
        |flags: &str| changed(&project, &format!("diff -o both.yml --redact secrets {flags}"), &[(TITLE, &numbers)]);
    diff("").succeeds().prints(&["+at 38\n    … and 8961 more lines, which --all-lines shows"]);
    diff("--all-lines").succeeds().prints(&["+at 8999"]);
    diff("--all-lines --markdown").succeeds().prints(&["| restart | 3 |", "left out to fit a comment: 1."]);
}

#[test]
fn json_and_yaml_are_compared_by_key() {
    let old = json!({"a": {"b": 1, "port": 80}, "list": ["x", {"name": "n", "v": 1}], "text": "1\n2\n3\n", "gone": {}});
    let new = json!({"list": ["w", "x", {"name": "n", "v": 2}], "text": "1\n4\n3\n", "a": {"b": 1, "port": "80"}});
    let expected = [
        "-a.port: 80",
        "+a.port: \"80\"",
        "-gone: {}",
        "+list[0]: w",
        "-list[1].v: 1",
        "+list[2].v: 2",
        "-text | 2",
        "+text | 4",
    ];
    for (name, helper) in [("a.json.hbs", "json"), ("a.yml.hbs", "yaml"), ("conf.hbs", "json")] {
        let project = with_template("{title: {}}", name, &format!("{{{{{helper} (p \"title\")}}}}"));
        assert_eq!(lines(&project, "--no-redact", &old, &new), expected, "{name}");
    }
    let project = with_template("{title: {}}", "a.yml.hbs", "a: 1 # {{p \"title\"}}\n");
    let shown = lines(&project, "--no-redact", &json!("x"), &json!("y"));
    assert_eq!(shown, ["(only its layout, order or comments change)", "@@ -1 +1 @@", "-a: 1 # x", "+a: 1 # y"]);
}

#[test]
fn parsing_a_file_does_not_uncover_a_secret() {
    let project = with_template("{title: {}}", "a.yml.hbs", "{{! admin root }}key: {{p \"title\"}}\n");
    for (old, new) in [("admin #x", "root #x"), ("'admin'", "\"root\""), ("[admin, x]", "{root: x}")] {
        assert_eq!(lines(&project, "", &json!(old), &json!(new))[1..], ["-key: <redacted>", "+key: <redacted>"]);
    }
    let project = with_template("{title: {}}", "a.json.hbs", "{\"key\": {{json (p \"title\")}} }");
    let shown = lines(&project, "", &json!({"MARKER": "a\"b"}), &json!({"MARKER": "key"}));
    assert_eq!(shown, ["-key.<redacted>: <redacted>", "+key.<redacted>: <redacted>"]);
    let shown = lines(&project, "", &json!({"key": "key"}), &json!({"key": "other"}));
    assert_eq!(shown, ["-key.<redacted>: <redacted>", "+key.<redacted>: <redacted>"]);
}

#[test]
fn a_long_line_shows_only_the_surroundings_of_its_changes() {
    let filler = "--flag ".repeat(200);
    let template = format!("{filler}\nrun {filler}a={{{{p \"title\"}}}} {filler}b={{{{p \"title\"}}}} {filler}\n");
    let shown = lines(&with_template("{title: {}}", "conf.hbs", &template), "", &json!("one"), &json!("two"));
    assert!(shown.len() < 8 && shown.iter().all(|line| line.chars().count() < 165), "{shown:#?}");
    assert_eq!(shown.concat().matches("=<redacted> --flag").count(), 4, "{shown:#?}");
}

#[test]
fn a_default_is_shown_even_where_a_secret_is_the_same_text() {
    let properties = "{title: {}, user: {default: admin}, wait: {default: 10}, pattern: {default: '^(a+)*$'}}";
    for (name, template, expected) in [
        (
            "conf.hbs",
            "user={{p \"user\"}} password={{p \"title\"}} wait={{p \"wait\"}}s pattern={{p \"pattern\"}}\n",
            "user=admin password=<redacted> wait=10s pattern=^(a+)*$",
        ),
        (
            "a.yml.hbs",
            "url: {{p \"title\"}}/{{p \"user\"}}/{{p \"title\"}}:{{p \"wait\"}}\n",
            "url: <redacted>/admin/<redacted>:10",
        ),
    ] {
        let shown = lines(&with_template(properties, name, template), "", &json!("admin"), &json!(10));
        assert_eq!(shown[shown.len() - 2..], [format!("-{expected}"), format!("+{expected}")]);
    }
}

#[test]
fn a_default_is_shown_through_a_link_and_a_variable_that_equals_one_is_not() {
    let project = shop();
    shop::ops(&project, "both.yml", &[("/db/jobs/0/properties", "{}"), (TITLE, "'1'")]);
    let shown = file_lines(&changed(&project, "diff --json -o both.yml", &[("/db/jobs/0/properties/port?", "7")]));
    assert_eq!(shown[1..4], [" title=<redacted>", "-port=1", "+port=<redacted>"]);
    let shown = file_lines(&changed(&project, "diff --json -v n=1", &[("/db/jobs/0/properties/port", "((n))")]));
    assert_eq!(shown[3], "+port=<redacted>");
}

#[test]
fn the_middle_level_hides_only_variables_and_secret_properties() {
    let template = "{{p \"title\"}} | key {{p \"key\"}} | {{json (p \"map\")}} | {{base64 (p \"title\")}}\n";
    let project = with_template("{title: {}, key: {secret: true}, map: {}}", "conf.hbs", template);
    let set =
        |n: u32| format!("{{title: 'db://me:((pw))@host{n}?a=b', key: MARKER{n}, map: {{size: {n}0, of: ((map))}}}}");
    project.file("vars.yml", "{pw: host2, map: {MARKERKEY: [MARKER]}}");
    shop::ops(&project, "both.yml", &[("/web/jobs/0/properties", &set(1))]);
    let run =
        changed(&project, "diff -o both.yml -l vars.yml --redact secrets", &[("/web/jobs/0/properties", &set(3))]);
    let run = run.succeeds().never_shows("MARKER").never_shows("host2").never_shows("ZGI6");
    run.prints(&["+db://me:<redacted>@host3?a=b | key <redacted> | {\"of\":{\"<redacted>", "size\":30} | <redacted>"]);
}

#[test]
fn the_middle_level_hides_what_was_interpolated_beforehand() {
    let project = shop();
    shop::ops(&project, "deployed.yml", &[(TITLE, "MARKER")]);
    let run = changed(&project, "diff --redact secrets --old-ops-file deployed.yml -v t=new", &[(TITLE, "((t))")]);
    run.succeeds().prints(&["-title=<redacted>"]).never_shows("MARKER");

    let shared = MANIFEST.replace("{port: 5432}", "{port: MARKER}\n    provides: {conn: {shared: true}}");
    project.file("data.yml", shared.replace("name: shop", "name: data"));
    let consumes = ("/web/jobs/0/consumes?/store", "{from: conn, deployment: data}");
    let run = changed(&project, "diff --redact secrets --linked data.yml", &[consumes]);
    run.succeeds().prints(&["-port=5432", "+port=<redacted>"]).never_shows("MARKER");
}

fn documents() -> impl Strategy<Value = Json> {
    let leaf =
        prop_oneof![(0..3).prop_map(Json::from), "[a-c]{0,2}|[a-z ]{400}".prop_map(Json::from), Just(Json::Null)];
    let nested = leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Json::from),
            prop::collection::btree_map("a|b|name", inner, 0..3).prop_map(Json::from_iter),
        ]
    });
    nested.prop_map(|inner| json!({ "top": inner }))
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn every_change_of_data_shows_on_short_lines(old in documents(), new in documents()) {
        let project = with_template("{title: {}}", "a.json.hbs", "{{json (p \"title\")}}");
        let shown = lines(&project, "--no-redact", &old, &new);
        prop_assert_eq!(shown.is_empty(), old == new);
        prop_assert!(shown.iter().all(|line| line.starts_with(['+', '-']) && line.chars().count() < 165), "{shown:#?}");
    }

    #[test]
    fn masks_do_not_tell_which_public_word_a_secret_is(
        old in "admin|user|password|10|wait|true1",
        new in "(admin|user|10)[ /:](password|10)",
        name in r"conf\.hbs|a\.yml\.hbs",
    ) {
        let template = "user: {{p \"user\"}} {{p \"wait\"}} wait {{json (p \"title\")}} password\n";
        let project = with_template("{title: {}, user: {default: admin}, wait: {default: 10}}", &name, template);
        let expected = lines(&project, "", &json!("first"), &json!("second"));
        prop_assert_eq!(lines(&project, "", &json!(old), &json!(new)), expected);
    }

    #[test]
    fn no_level_but_none_tells_anything_of_a_variable(secret in "[a-z]{9}[ -~]{0,400}[A-Z]", level in "all|secrets") {
        let project = with_template("{title: {}}", "a.json.hbs", "{\"key\": {{json (p \"title\")}}}");
        let shown = lines(&project, &format!("--redact {level}"), &json!("before"), &json!(secret));
        prop_assert_eq!(shown, ["-key: <redacted>", "+key: <redacted>"]);
    }
}
