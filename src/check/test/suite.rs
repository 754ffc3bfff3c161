//! Reads test files. An unknown key is an error, since a misspelt expectation would check nothing.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::WalkDir;

use super::expect::Expectation;
use super::snapshot::{is_litter, slug};
use crate::fault::{Fault, Faults, OrCannot, Position, Result};
use crate::paths;
use crate::yaml::{self, Data, Node};

const INPUT_KEYS: [&str; 5] = ["props", "props_files", "links", "instance", "file"];

pub(in crate::check) struct Suite {
    pub path: PathBuf,
    pub job: String,
    pub job_at: Position,
    pub tests: Vec<Test>,
}

pub(in crate::check) struct Test {
    pub name: String,
    pub at: Position,
    pub(super) inputs: TestInputs,
    pub(super) expectations: Vec<Expectation>,
}

#[derive(Clone, Default)]
pub(super) struct TestInputs {
    pub props: Node,
    pub links: Node,
    pub instance: Node,
    /// The rendered file that expectations are about, unless they name another.
    pub file: Option<String>,
}

impl TestInputs {
    /// These inputs, with those of a suite or a test merged over them.
    fn with(&self, owner: &Node, folder: &Path) -> Result<Self> {
        let mut inputs = self.clone();
        for name in owner.list_at("props_files")? {
            let props = read_whole(&folder.join(name.want_text("an item of 'props_files'")?));
            let props = props.map_err(|faults| faults.map(|fault| fault.or_at(&name.at)))?;
            if !props.is_null() {
                props.want_map("a props file")?;
                inputs.props.deep_merge(props);
            }
        }
        for (key, merged) in
            [("props", &mut inputs.props), ("links", &mut inputs.links), ("instance", &mut inputs.instance)]
        {
            if let Some(node) = owner.get(key) {
                node.want_map(&format!("'{key}'"))?;
                merged.deep_merge(node.clone());
            }
        }
        if let Some(file) = owner.get("file") {
            inputs.file = Some(file.want_text("'file'")?.to_owned());
        }
        Ok(inputs)
    }
}

/// Every suite under the release's `spec/` that can be read, in order of path.
pub(in crate::check) fn suites(dir: &Path, faults: &mut Faults) -> Vec<Suite> {
    let folder = paths::shown(dir).join("spec");
    let is_suite =
        |path: &PathBuf| ["_test.yml", "_test.yaml"].iter().any(|ending| path.to_string_lossy().ends_with(ending));
    let walk = WalkDir::new(&folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.file_name() != "snapshots" && !is_litter(entry.path()));
    // A link that leads nowhere, such as an editor's lock, matters only if it is named like a test.
    let matters = |entry: &walkdir::Result<_>| match entry {
        Err(error) if error.path().is_some_and(Path::is_symlink) => {
            error.path().is_some_and(|path| is_suite(&path.into()) && !is_litter(path))
        }
        _ => true,
    };
    let walk = walk.take_while(|_| folder.is_dir()).filter(matters);
    let entries = walk.filter_map(|entry| faults.keep(entry.or_cannot("list", &folder)));
    let paths: Vec<_> = entries.map(walkdir::DirEntry::into_path).filter(is_suite).collect();
    let read: Vec<_> = paths.into_par_iter().map(read).collect();
    read.into_iter().filter_map(|suite| faults.keep(suite)).collect()
}

/// What other files get a warning for is an error here, since a test would pass on what was left.
fn read_whole(path: &Path) -> Result<Node> {
    let mut dropped = Faults::new();
    let document = yaml::read_authored(path, &mut dropped)?;
    dropped.strict().or(document)
}

/// A director fills in each `((variable))`, so no template ever sees one as text.
fn refuse_variables(node: &Node, faults: &mut Faults) {
    match &node.data {
        Data::List(items) => items.iter().for_each(|item| refuse_variables(item, faults)),
        Data::Map(entries) => {
            for (key, value) in entries.iter() {
                refuse_variables(key, faults);
                refuse_variables(value, faults);
            }
        }
        Data::Scalar(scalar) => {
            let whole = 0..scalar.text.len();
            for variable in yaml::placeholders(&scalar.text).filter(|found| !found.spaced || found.span == whole) {
                let fault = Fault::new(format!("the variable '{}' has no value in a test", variable.reference));
                faults.push(fault.at(&node.at).help("write a value in its place, or over it under the test's 'props'"));
            }
        }
    }
}

fn unknown_keys(node: &Node, what: &str, own: &[&str]) -> Faults {
    node.unknown_keys(what, &[own, &INPUT_KEYS].concat()).strict()
}

fn read(path: PathBuf) -> Result<Suite> {
    let document = read_whole(&path)?;
    let folder = path.parent().unwrap_or(Path::new(""));
    let job = document.text_at("job", "a test file")?.to_owned();
    let mut faults = unknown_keys(&document, "a test file", &["job", "tests", "anchors"]);
    let shared = faults.keep(TestInputs::default().with(&document, folder)).unwrap_or_default();
    let listed = document.list_at("tests")?;
    faults.extend(listed.is_empty().then(|| Fault::new("the file has no 'tests'").in_file(&path)));
    let tests: Vec<_> = listed.iter().filter_map(|node| faults.keep(test(node, &shared, folder))).collect();

    let mut slugs = HashSet::new();
    let repeated = tests.iter().filter(|test| !slugs.insert(slug(&test.name)));
    faults.extend(
        repeated.map(|test| Fault::new("an earlier test has this name, but for case and punctuation").at(&test.at)),
    );
    let job_at = document.get("job").map(|node| node.at.clone()).unwrap_or_default();
    faults.distinct().or(Suite { path, job, job_at, tests })
}

fn test(node: &Node, shared: &TestInputs, folder: &Path) -> Result<Test> {
    node.want_map("a test")?;
    let mut faults = unknown_keys(node, "a test", &["it", "expect"]);
    let name = faults.keep(node.text_at("it", "a test")).unwrap_or_default().to_owned();
    let inputs = faults.keep(shared.with(node, folder)).unwrap_or_default();
    for input in [&inputs.props, &inputs.links, &inputs.instance] {
        refuse_variables(input, &mut faults);
    }
    let listed = node.list_at("expect")?;
    if listed.is_empty() {
        let fault = Fault::new(format!("the test '{name}' expects nothing, so it cannot fail")).at(&node.at);
        faults.push(fault.help("list what must hold under 'expect'"));
    }
    let expectations = listed
        .iter()
        .filter_map(|item| faults.keep(Expectation::parse(item, inputs.file.as_deref())))
        .flatten()
        .collect();
    faults.or(Test { name, at: node.at.clone(), inputs, expectations })
}
