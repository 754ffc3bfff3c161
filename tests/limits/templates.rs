//! The limits on templates.

use crate::support::Project;

fn job(properties: &str, name: &str, template: &str) -> Project {
    let project = Project::new();
    project.file("jobs/j/spec", format!("name: j\ntemplates: {{{name}: out}}\nproperties: {{{properties}}}"));
    project.file(&format!("jobs/j/templates/{name}"), template);
    project
}

fn refuses(template: &str, words: &str) {
    let thousand = format!("l: {{default: [{}]}}", "x, ".repeat(1000));
    job(&thousand, "t.hbs", template).run_capped("job render j").fails_with(&[words]);
}

/// Nested blocks that each name `call` on the value before as `v`.
fn repeated(first: &str, call: &str, times: usize, inside: &str) -> String {
    let opening = format!("{{{{#let ({call}) as |v|}}}}").repeat(times);
    format!("{{{{#let (if spec.id {first}) as |v|}}}}{opening}{inside}{}", "{{/let}}".repeat(times + 1))
}

fn looped(depth: usize, inside: &str) -> String {
    format!("{}{inside}{}", r#"{{#each (p "l")}}"#.repeat(depth), "{{/each}}".repeat(depth))
}

#[test]
fn output() {
    refuses(&looped(3, &"x".repeat(1000)), "limit of 64 MiB");
    refuses(&repeated(r#""x""#, "concat v v", 60, ""), "limit of 64 MiB");
    refuses(&repeated(r#""\u0001""#, "concat v v", 25, "{{json v}}"), "limit of 64 MiB");
    refuses(&repeated(r#""\\""#, "json v", 60, ""), "limit of");
    refuses(&repeated(r#""'""#, "sh v", 60, ""), "limit of");
}

#[test]
fn steps() {
    refuses(&looped(5, ""), "limit of 10000000 steps");
    refuses(&looped(5, "{{null}}"), "limit of 10000000 steps");
    let copies = repeated("v", "upper v", 30, "");
    refuses(&repeated(r#""x""#, "concat v v", 25, &copies), "limit of 10000000 steps");
}

#[test]
fn nesting() {
    refuses(&"{{#if true}}".repeat(50_000), "more than 64 deep");
    refuses(&format!("{{{{{}}}}}", "(not ".repeat(2000)), "64 nested brackets");
    job("", "t.hbs", "{{> a}}")
        .file("jobs/_a.hbs", "{{> a}}")
        .run_capped("job render j")
        .fails_with(&["includes itself"]);
}

#[test]
fn one_tag() {
    refuses(&format!("{{{{concat {}}}}}", "1 ".repeat(100_000)), "limit of 16 KiB");
    refuses(&format!("{{{{concat {}}}}}", "1 ".repeat(201)), "from 1 to 200 arguments");
}

#[test]
fn a_template_with_its_partials() {
    refuses(&"{{spec.id}}\n".repeat(1_000_000), "limit of 100000 parts");
    refuses(&format!("{{{{concat {}}}}}", "spec.id ".repeat(200)).repeat(20_000), "1 MiB in tags");
    let tag = format!("{{{{concat {}}}}}", "spec.id ".repeat(200));
    for innermost in ["{{spec.id}}", &tag, &"x".repeat(100_000)] {
        let project = job("", "t.hbs", "{{> p0}}");
        for level in 0..40 {
            project.file(&format!("jobs/_p{level}.hbs"), format!("{{{{> p{}}}}}", level + 1).repeat(2));
        }
        project.file("jobs/_p40.hbs", innermost).run_capped("job render j").fails_with(&["over the limit of"]);
    }
}

#[test]
fn a_list_or_map_that_helpers_build() {
    for call in ["list v v", "append v v", r#"dict "a" v "b" v"#] {
        refuses(&repeated("[1]", call, 60, ""), "limit of 1000000 parts");
    }
    refuses(&repeated(r#"",""#, "concat v v", 22, r#"{{len (split v ",")}}"#), "limit of 1000000 parts");
    refuses(&repeated("1", "list (list (list (list v)))", 60, ""), "200 levels");
}

#[test]
fn a_chain_of_computed_defaults() {
    let chain: String =
        (0..5000).map(|link| format!("c{link}: {{computed: '{{{{p \"c{}\"}}}}'}}, ", link + 1)).collect();
    job(&format!("{chain}c5000: {{}}"), "t.hbs", "").run_capped("job render j").fails_with(&["chain of more than 64"]);
}

#[test]
#[ignore = "needs Ruby"]
fn the_output_and_memory_of_ruby() {
    job("", "t.erb", "<%= 'x' * (65 << 20) %>").run_capped("job render j").fails_with(&["limit of 64 MiB"]);
    for greedy in ["'x' * (2 << 30)", "all = []; loop { all << 'x' * (32 << 20) }"] {
        job("", "t.erb", &format!("<% {greedy} %>")).run_capped("job render j").fails_with(&["limit of 1024 MiB"]);
    }
}
