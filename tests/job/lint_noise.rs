//! `release lint` is quiet about what working releases do, and still finds the mistake that looks like it.

use crate::lint::findings;
use crate::release_with;
use crate::support::Project;

#[track_caller]
fn assert_finds(project: &Project, expected: &[&str]) {
    assert_eq!(Vec::from_iter(findings(project)), expected);
}

#[test]
#[ignore = "needs Ruby"]
fn libraries_that_the_director_requires_need_no_require() {
    let template = "<%= [1.to_json, 1.to_yaml, Base64.encode64('a'), IPAddr.new('::1'), Digest::SHA1.hexdigest('')] %>";
    assert_finds(&release_with("", &[("a.erb", template)]), &[]);
}

#[test]
fn only_free_text_needs_quoting() {
    for (name, definition, expected) in [
        ("images.dns", "{default: 'registry.example/dns:1'}", &[][..]),
        ("cluster.name", "{schema: string}", &[]),
        ("http_proxy", "{}", &[]),
        ("pull_secret", "{description: Name of the secret to pull with}", &[]),
        ("password", "{schema: {type: string, pattern: '^[a-z]+$'}}", &[]),
        ("db.password", "{}", &["warning unquoted-yaml"]),
        ("db_encryption_key", "{}", &["warning unquoted-yaml"]),
        ("plan.description", "{default: Small}", &["warning unquoted-yaml"]),
        ("token", "{secret: true}", &["warning unquoted-yaml"]),
    ] {
        let spec = format!("packages: [boshpack]\nproperties: {{{name}: {definition}}}");
        assert_finds(&release_with(&spec, &[("a.yml.hbs", &format!("k: {{{{p \"{name}\"}}}}"))]), expected);
    }
}

#[test]
fn a_key_for_the_authors_own_tools_is_no_mistake() {
    for (definition, more, is_mistake) in [
        ("{env_file: A}", "", false),
        ("{}", "consumes: [{name: db, type: db, optional: true, properties: [port]}]", false),
        ("{}", "maintainer: Ops\ndependencies: []", false),
        ("{}", "dependencies: [ruby]", true),
        ("{}", "port: {default: 80}", true),
        ("{desription: A}", "", true),
        ("{default: ~, services: [a]}", "", true),
        ("{inner: {description: A}}", "", true),
        ("{enum: [a]}", "packages: [boshpack]", true),
    ] {
        let spec =
            format!("provides: [{{name: l, type: l, properties: [a]}}]\nproperties: {{a: {definition}}}\n{more}");
        assert_finds(&release_with(&spec, &[]), if is_mistake { &["warning unknown-key"] } else { &[] });
    }
}

#[test]
#[ignore = "needs Ruby"]
fn an_undeclared_name_is_an_error_only_if_no_deployment_avoids_it() {
    let (link, property) = ("consumes: [{name: db, type: db, optional: true}]", "properties: {a: {}}");
    for (spec, template, severity) in [
        (link, "<% if_link('db') { }.else { p('ghost') } %>", "warning"),
        (link, "<% if_link('db') { } %><%= p('ghost') %>", "error"),
        (property, "<% if_p('a') { |a| a }.else { p('ghost') } %>", "warning"),
        (property, "<%= p('ghost') if p('a') %>", "warning"),
        (property, "<%= p('a').upcase + p('ghost') %>", "error"),
    ] {
        assert_finds(&release_with(spec, &[("a.erb", template)]), &[&format!("{severity} undeclared-property")]);
    }
    let twice = release_with("", &[("a.erb", "<%= p('ghost', 1) %>\n<%= p('ghost') %>")]);
    twice.run("release lint").fails_with(&["a.erb:2"]);
}

#[test]
#[ignore = "needs Ruby"]
fn a_job_has_the_optional_link_that_it_provides_itself() {
    let consumes = "consumes: [{name: peers, type: peers, optional: true}]";
    let template = [("a.json.erb", "{\"peers\": <% if_link('peers') do |l| %><%= l.instances.size %><% end %>}")];
    assert_finds(&release_with(consumes, &template), &["warning invalid-json"]);
    assert_finds(&release_with(&format!("{consumes}\nprovides: [{{name: peers, type: peers}}]"), &template), &[]);
}

#[test]
fn a_file_that_some_other_reader_may_take_is_no_error() {
    for (name, text, expected) in [
        ("a.json", "{\n// why\n\"a\": 1}", "warning invalid-json"),
        ("a.json", "{\"a\": 1}\n{\"a\": 2}\n", "warning invalid-json"),
        ("a.json", "{\"port\": ${PORT}}", "warning invalid-json"),
        ("a.yml", "{% if tls %}\na: 1\n{% endif %}\n", "warning invalid-yaml"),
        ("a.json", "{\"port\": \"${PORT}\",}", "error invalid-json"),
        ("config/bpm.yml", "{% if tls %}\na: 1\n", "error invalid-yaml"),
    ] {
        assert_finds(&release_with("", &[(name, text)]), &[expected]);
    }
    let from_value = release_with(
        "packages: [boshpack]\nproperties: {port: {default: '${PORT}'}}",
        &[("a.json.hbs", "{\"port\": {{p \"port\"}} }")],
    );
    assert_finds(&from_value, &["error invalid-json"]);
}

#[test]
fn notes_and_sources_of_templates_need_no_listing() {
    let project = release_with("", &[("conf", "")]);
    project.file("jobs/j/templates/conf.tmpl", "").file("jobs/j/templates/README.md", "");
    project.file("jobs/j/templates/board-old.json", "");
    assert_finds(&project, &[]);
    assert_finds(project.file("jobs/j/templates/conf.erb", ""), &["warning unlisted-template"]);
}

#[test]
fn a_submodule_that_is_not_checked_out_leaves_its_packages_unchecked() {
    let project = release_with("", &[]);
    project.file("packages/p/spec", "name: p\nfiles: [app/**/*]").file("packages/p/packaging", "make\n");
    std::fs::create_dir_all(project.path("src/app")).unwrap();
    assert_finds(&project, &["warning package-files"]);
    project.file(".gitmodules", "[submodule \"app\"]\npath = src/app\n");
    project.run("release lint --strict").succeeds().says(&["The files of 1 package are unchecked"]);
}

#[test]
fn a_script_may_use_a_neighbours_package_and_make_what_settings_name() {
    let with_packages = |listed: &str, script: &str| {
        let project = release_with(listed, &[("bin/post-start", &format!("#!/bin/bash\n{script}\n"))]);
        project.file("packages/mysql/spec", "name: mysql").file("packages/mysql/packaging", "make\n");
        project
    };
    assert_finds(&with_packages("", "/var/vcap/packages/elsewhere/bin/x"), &[]);
    assert_finds(&with_packages("", "/var/vcap/packages/mysql/bin/x"), &["warning unlisted-package"]);
    assert_finds(&with_packages("packages: [mysql]", "/var/vcap/packages/mysq/bin/x"), &["warning unlisted-package"]);

    let naming = |path: &str| {
        let (settings, script) = (format!("store = /var/vcap/jobs/j/{path}"), "#!/bin/bash\nmake-keys $DIR/keys.jks\n");
        release_with("", &[("settings", &settings), ("bin/pre-start", script)])
    };
    assert_finds(&naming("keys.jks"), &[]);
    assert_finds(&naming("ca.pem"), &["warning unwritten-path"]);
}

#[test]
#[ignore = "needs Ruby"]
fn a_shared_template_may_have_a_branch_for_each_job() {
    let project = release_with("properties: {port: {}}", &[("a.erb", "<% if_p('port') { |port| port } %>"), ("b", "")]);
    project.file("jobs/k/spec", "name: k\ntemplates: {a.erb: a}").file("jobs/k/monit", "");
    project.symlink("jobs/k/templates", "../j/templates");
    assert_finds(&project, &[]);
    assert_finds(project.file("jobs/j/templates/a.erb", "<%= p('port') %>"), &["error undeclared-property"]);
}

#[test]
#[ignore = "needs Ruby"]
fn faulty_output_is_an_error_only_if_no_values_avoid_it() {
    let bpm = |condition: &str| {
        let volumes = "  additional_volumes: [{path: /run/secrets}]";
        let text = format!("processes:\n- name: a\n  executable: x\n<% if {condition} %>\n{volumes}\n<% end %>\n");
        release_with("properties: {host: {}}", &[("config/bpm.yml.erb", &text)])
    };
    assert_finds(&bpm("properties.host.nil?"), &["warning bpm"]);
    assert_finds(&bpm("properties.host || true"), &["error bpm"]);
}
