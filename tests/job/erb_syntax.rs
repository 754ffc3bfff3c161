//! Templates are cut into text and code as Ruby's own ERB cuts them.

use proptest::prelude::*;

use crate::support::{Run, seeded};
use crate::{out, release_with, render, ruby};

/// Marks that ERB knows, near misses, and text that needs escaping in Ruby.
const PARTS: [&str; 30] = [
    "<%%",
    "%>",
    "%%>",
    "-%>",
    "< ",
    "%",
    "-",
    " ",
    "\t",
    "\n",
    "\r\n",
    "\r",
    "a",
    "é",
    "\"",
    "\\",
    "#{1}",
    "#$0",
    "\0",
    "<%= 1 %>",
    "<%= __LINE__ -%>",
    "<%- 2 -%>",
    "<%- %>",
    "<%-%>",
    "<%# a -%>",
    "<%= '%%>-%%>' %>",
    "<% 3\n%>",
    "<% 4\r\n-%>",
    "<% # hides %>x\n<%# %>",
    "<%%= 5 %>",
];

const ENDINGS: [&str; 4] = ["", "<% never %%> closed", " <%-", "<%= 6 -%>"];

const LIBRARY: &str = r#"Dir["jobs/j/templates/*"].each do |path|
  File.binwrite("expected-#{File.basename(path, ".erb")}", ERB.new(File.read(path, mode: "rb:UTF-8"), trim_mode: "-").result.to_s)
end"#;

fn template() -> impl Strategy<Value = String> {
    let parts = prop::collection::vec(prop::sample::select(&PARTS[..]), 0..12);
    (parts, prop::sample::select(&ENDINGS[..])).prop_map(|(parts, ending)| parts.concat() + ending)
}

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    #[ignore = "needs Ruby"]
    fn random_templates_render_as_the_library_renders_them(texts in prop::collection::vec(template(), 400)) {
        let names: Vec<_> = (0..texts.len()).map(|number| format!("t{number}.erb")).collect();
        let templates: Vec<_> = names.iter().zip(&texts).map(|(name, text)| (&**name, &**text)).collect();
        let project = release_with("", &templates);
        Run::of(project.command(ruby()).args(["-rerb", "-e", LIBRARY])).succeeds();
        render(&project, "", "--out out").succeeds();
        for (number, text) in texts.iter().enumerate() {
            assert_eq!(project.read(&format!("out/t{number}")), project.read(&format!("expected-t{number}")), "{text:?}");
        }
    }
}

#[test]
#[ignore = "needs Ruby"]
fn the_lines_of_a_comment_count_on_every_ruby_as_on_a_current_director() {
    assert_eq!(out(&release_with("", &[("out.erb", "<%# a\nb -%>\n<%= __LINE__ %>")]), ""), "3");
}

#[test]
#[ignore = "needs Ruby"]
fn a_magic_comment_has_its_effect() {
    let template = "<%# frozen_string_literal: true %><%= 'a'.frozen? %>";
    assert_eq!(out(&release_with("", &[("out.erb", template)]), ""), "true");
}

#[test]
#[ignore = "needs Ruby"]
fn a_jump_out_of_the_template_fails_as_on_a_director() {
    for (code, told) in
        [("next if false", "syntax error"), ("return", "return"), ("it", "'it'"), ("}; [1].each {", "syntax error")]
    {
        render(&release_with("", &[("out.erb", &format!("<% {code} %>"))]), "", "").fails_with(&[told, "out.erb:1"]);
    }
}

#[test]
#[ignore = "needs Ruby"]
fn a_field_of_properties_is_a_method_for_whoever_asks() {
    let spec = "properties: {a.port: {default: 1}, a.display: {default: 2}}";
    for (code, expected) in [
        (
            "[properties.a.port, properties.a.display, properties.a.none, properties.a.to_h]",
            "[1, 2, nil, {port: 1, display: 2}]",
        ),
        ("[properties.a.respond_to?(:port), properties.a.respond_to?(:none)]", "[true, false]"),
    ] {
        assert_eq!(out(&release_with(spec, &[("out.erb", &format!("<%= {code} %>"))]), ""), expected);
    }
}
