//! `job docs`, and the JSON Schemas that editors use.

use std::fs;

use boshpack::internals::Hook;
use boshpack::internals::yaml;
use boshpack::internals::{PROPERTY_KEYS, SHORT_NAMES, SPEC_KEYS};
use serde_json::{Value as Json, json};

use crate::release_with;
use crate::support::{Project, REPOSITORY};

#[test]
fn a_reference_shows_all_that_the_spec_says() {
    let spec = r#"description: Serves <things>.
packages: [boshpack, web]
hooks: [drain]
consumes: [{name: db, type: sql, optional: true}]
provides: [{name: http, type: http, properties: [mode]}]
properties:
  mode: {description: How to run., default: fast, schema: {enum: [fast, safe]}}
  key: {required: true, secret: true, example: "a:\n  b: `c`\n"}
  url: {computed: '{{spec.address}}', schema: [url], deprecated: Use the link.}"#;
    let project = release_with(spec, &[("config/hooks.yml", "")]);
    let page = project.run("job docs j").succeeds().prints(&[
        "# j\n\nServes &lt;things>.",
        "### `mode`\n\nHow to run.\n\n- Type: one of `fast`, `safe`\n- Default: `\"fast\"`\n",
        "- Required\n- Secret\n- Example:\n  ```yaml\n  a:\n    b: `c`\n  ```",
        "- **Deprecated.** Use the link.\n- Type: list of url\n- Default, computed: `{{spec.address}}`",
        "| `db` | `sql` | no |",
        "| `http` | `http` | `mode` |",
        "| `config/hooks.yml` | `config/hooks.yml` |",
        "- `drain`",
        "## Packages\n\n- `web`\n",
    ]);
    project.run("job docs --out docs --check").fails_with(&["not current"]);
    project.run("job docs --out docs").succeeds();
    assert_eq!(project.read("docs/j.md"), page.stdout);
    project.run("job docs --out docs --check").succeeds();
}

fn editor_schema(name: &str) -> Json {
    serde_json::from_slice(&fs::read(format!("{REPOSITORY}/schemas/{name}.json")).unwrap()).unwrap()
}

#[test]
fn the_spec_schema_offers_every_key_hook_and_type() {
    let schema = editor_schema("job-spec");
    let keys = |owner: &Json| owner["properties"].as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    assert_eq!(keys(&schema), SPEC_KEYS);
    assert_eq!(keys(&schema["$defs"]["property"]), PROPERTY_KEYS);
    assert_eq!(schema["properties"]["hooks"]["items"]["enum"], json!(Hook::ALL.map(Hook::name)));
    assert_eq!(schema["$defs"]["type"]["anyOf"][0]["enum"], json!(SHORT_NAMES.map(|(name, _)| name)));
}

#[test]
fn the_editor_schemas_accept_this_repository_and_a_new_job_and_refuse_a_slip() {
    let project = Project::new();
    for command in ["release init", "job new web", "package new tool"] {
        project.run(command).succeeds();
    }
    for (name, folder, ending) in
        [("job-spec", "jobs", "/spec"), ("package-spec", "packages", "/spec"), ("job-test", "spec", "_test.yml")]
    {
        let validator = jsonschema::validator_for(&editor_schema(name)).unwrap();
        let walk =
            [format!("{REPOSITORY}/{folder}").into(), project.path(folder)].into_iter().flat_map(walkdir::WalkDir::new);
        let files: Vec<_> = walk.flatten().filter(|entry| entry.path().to_str().unwrap().ends_with(ending)).collect();
        assert!(!files.is_empty());
        for file in files {
            let mut document = json!(yaml::route::as_written(&yaml::read(file.path()).unwrap()));
            validator.validate(&document).unwrap_or_else(|error| panic!("{}: {error}", file.path().display()));
            document["misspelt"] = json!(1);
            assert!(!validator.is_valid(&document));
        }
    }
}
