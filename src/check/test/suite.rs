//! Reads test files. An unknown key is an error, since a misspelt expectation would check nothing.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::WalkDir;

use super::expect::Expectation;
use super::snapshot::{is_litter, slug};
use super::subject::{Defaults, INHERITED_KEYS};
use super::variables::{self, Case, Within, refuse_placeholders};
use crate::fault::{Fault, Faults, OrCannot, Position, Result};
use crate::interpolate::Variables;
use crate::paths;
use crate::yaml::{self, Data, Node};

const INPUT_KEYS: [&str; 4] = ["props", "props_files", "links", "instance"];

pub(in crate::check) struct Suite {
    pub path: PathBuf,
    pub job: String,
    pub job_at: Position,
    pub tests: Vec<Test>,
    pub(super) generated: Variables,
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
    /// What expectations are about, unless they say otherwise.
    pub defaults: Defaults,
}

impl TestInputs {
    /// These inputs, with those of a suite, a context or a test merged over them.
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
        inputs.defaults = self.defaults.with(owner);
        Ok(inputs)
    }

    fn filled(mut self, variables: &Variables, faults: &mut Faults) -> Self {
        self.nodes_mut().for_each(|node| variables.fill(node, faults));
        self
    }

    pub fn file(&self) -> Option<&str> {
        self.defaults.file.as_ref()?.text()
    }

    fn nodes_mut(&mut self) -> impl Iterator<Item = &mut Node> {
        let Defaults { file, section, lines } = &mut self.defaults;
        [&mut self.props, &mut self.links, &mut self.instance].into_iter().chain(file).chain(section).chain(lines)
    }
}

/// Every suite under the release's `spec/` that can be read, in order of path.
pub(in crate::check) fn suites(dir: &Path, faults: &mut Faults) -> Vec<Suite> {
    suites_of(&[], dir, faults)
}

/// Only the suites of these jobs, unless there are none.
pub(super) fn suites_of(jobs: &[String], dir: &Path, faults: &mut Faults) -> Vec<Suite> {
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
    let read: Vec<_> = paths.into_par_iter().map(|path| read(path, jobs)).collect();
    read.into_iter().filter_map(|suite| faults.keep(suite)).flatten().collect()
}

/// What other files get a warning for is an error here, since a test would pass on what was left.
fn read_whole(path: &Path) -> Result<Node> {
    let mut dropped = Faults::new();
    let document = yaml::read_authored(path, &mut dropped)?;
    dropped.strict().or(document)
}

fn unknown_keys(node: &Node, what: &str, own: &[&str]) -> Faults {
    node.unknown_keys(what, &[own, &INPUT_KEYS, &INHERITED_KEYS].concat()).strict()
}

fn read(path: PathBuf, jobs: &[String]) -> Result<Option<Suite>> {
    let document = read_whole(&path)?;
    let job = document.text_at("job", "a test file")?.to_owned();
    if !jobs.is_empty() && !jobs.contains(&job) {
        return Ok(None);
    }
    let generated = variables::generate(&document)?;
    let mut reader = Reader {
        folder: path.parent().unwrap_or(Path::new("")),
        generated: &generated,
        tests: Vec::new(),
        faults: unknown_keys(&document, "a test file", &["job", "tests", "anchors", "variables"]),
    };
    reader.group(&document, "the file", "", &TestInputs::default());
    let Reader { tests, mut faults, .. } = reader;

    let mut slugs = HashSet::new();
    let repeated = tests.iter().filter(|test| !slugs.insert(slug(&test.name)));
    faults.extend(
        repeated.map(|test| Fault::new("an earlier test has this name, but for case and punctuation").at(&test.at)),
    );
    let job_at = document.get("job").map(|node| node.at.clone()).unwrap_or_default();
    faults.distinct().or(Some(Suite { path, job, job_at, tests, generated }))
}

/// Turns one file's contexts and tables into a flat list of tests.
struct Reader<'a> {
    folder: &'a Path,
    generated: &'a Variables,
    tests: Vec<Test>,
    faults: Faults,
}

impl Reader<'_> {
    /// The file or a context, which faults call `what`. Its tests' names start with `prefix`.
    fn group(&mut self, group: &Node, what: &str, prefix: &str, outer: &TestInputs) {
        let shared = self.faults.keep(outer.with(group, self.folder)).unwrap_or_default();
        let shared = shared.filled(self.generated, &mut self.faults);
        let Some(listed) = self.faults.keep(group.list_at("tests")) else { return };
        if listed.is_empty() {
            self.faults.push(Fault::new(format!("{what} has no 'tests'")).at(&group.at));
        }
        for node in listed {
            if let Some(context) = node.get("context") {
                self.faults.extend(unknown_keys(node, "a context", &["context", "tests"]));
                let name = self.faults.keep(context.want_text("'context'")).unwrap_or_default();
                self.group(node, "the context", &format!("{prefix}{name} "), &shared);
            } else {
                let outcome = self.test(node, prefix, &shared);
                self.faults.keep(outcome);
            }
        }
    }

    /// Adds the test, or one for each of its cases.
    fn test(&mut self, node: &Node, prefix: &str, shared: &TestInputs) -> Result<()> {
        let mut entries = node.want_map("a test")?.clone();
        self.faults.extend(unknown_keys(node, "a test", &["it", "expect", "cases"]));
        let name = format!("{prefix}{}", node.text_at("it", "a test")?);
        let Some(table) = entries.remove("cases") else {
            let test = self.filled(name, node, shared, self.generated)?;
            self.tests.push(test);
            return Ok(());
        };
        let rows = table.want_list("'cases'")?;
        if rows.is_empty() {
            return Err(Fault::new(format!("the test '{name}' has no cases, so it cannot fail")).at(&table.at).into());
        }
        let (written_name, mut inherited) = (Node::string(&*name, &node.at), shared.clone());
        let body = Node { data: Data::Map(entries), at: node.at.clone() };
        let users: Vec<&Node> = inherited.nodes_mut().map(|node| &*node).chain([&written_name, &body]).collect();
        let mut slugs = HashSet::new();
        for (place, row) in rows.iter().enumerate() {
            let Some(case) = self.faults.keep(Case::read(row, self.generated, &users)) else { continue };
            let mut label = written_name.clone();
            case.labels.fill(&mut label, &mut self.faults);
            let mut label = label.key_text().to_owned();
            if label == name || !slugs.insert(slug(&label)) {
                label = format!("{label} (case {})", place + 1);
            }
            let test = self.filled(label, &body, shared, &case.variables);
            self.tests.extend(self.faults.keep(test).map(|test| Test { at: row.at.clone(), ..test }));
        }
        Ok(())
    }

    fn filled(&self, name: String, node: &Node, shared: &TestInputs, variables: &Variables) -> Result<Test> {
        let (mut node, mut faults) = (node.clone(), Faults::new());
        // The name is already made, and may show a value that no text could hold.
        if let Data::Map(entries) = &mut node.data {
            entries.remove("it");
        }
        variables.fill(&mut node, &mut faults);
        // What the test inherits is filled first, so that it can set one key of a placeholder's map.
        let inputs = shared.clone().filled(variables, &mut faults).with(&node, self.folder);
        let inputs = faults.keep(inputs).unwrap_or_default().filled(variables, &mut faults);
        if variables.iter().next().is_some() {
            let Defaults { file, section, lines } = &inputs.defaults;
            for part in node.get("expect").into_iter().chain(file).chain(section).chain(lines) {
                refuse_placeholders(part, Within::Expectations, &mut faults);
            }
        }
        for input in [&inputs.props, &inputs.links, &inputs.instance] {
            refuse_placeholders(input, Within::Inputs, &mut faults);
        }
        let listed = node.list_at("expect")?;
        if listed.is_empty() {
            let fault = Fault::new(format!("the test '{name}' expects nothing, so it cannot fail")).at(&node.at);
            faults.push(fault.help("list what must hold under 'expect'"));
        }
        let parsed = listed.iter().filter_map(|item| faults.keep(Expectation::parse(item, &inputs.defaults)));
        let expectations = parsed.flatten().collect();
        faults.or(Test { name, at: node.at.clone(), inputs, expectations })
    }
}
