//! The shape of `bpm.yml`, as bpm reads and validates it.

use crate::fault::{Fault, Faults, Kind, Position};
use crate::yaml::go::{self, Typed};
use crate::yaml::{self, Dialect, Node};

pub(in crate::check) const BPM_FILE: &str = "config/bpm.yml";

enum Shape {
    /// Any scalar, since Go fills a string field from one.
    Text,
    Flag,
    Integer,
    /// An integer that is not negative.
    Count,
    Memory,
    Signal,
    VolumePath,
    ListOf(&'static Shape),
    MapOf(&'static Shape),
    /// Known keys, then those that must be there.
    Fields(&'static [(&'static str, Shape)], &'static [&'static str]),
}

use Shape::{Count, Fields, Flag, Integer, ListOf, MapOf, Memory, Signal, Text, VolumePath};

const fn volume_fields(path: Shape) -> [(&'static str, Shape); 5] {
    [("path", path), ("writable", Flag), ("allow_executions", Flag), ("mount_only", Flag), ("shared", Flag)]
}

const PROCESS: Shape = Fields(
    &[
        ("name", Text),
        ("executable", Text),
        ("args", ListOf(&Text)),
        ("env", MapOf(&Text)),
        ("workdir", Text),
        ("hooks", Fields(&[("pre_start", Text)], &[])),
        ("capabilities", ListOf(&Text)),
        (
            "limits",
            Fields(
                &[("memory", Memory), ("open_files", Count), ("processes", Integer), ("core_file_size", Count)],
                &[],
            ),
        ),
        ("ephemeral_disk", Flag),
        ("persistent_disk", Flag),
        ("additional_volumes", ListOf(&Fields(&volume_fields(VolumePath), &["path"]))),
        (
            "unsafe",
            Fields(
                &[
                    ("privileged", Flag),
                    ("host_pid_namespace", Flag),
                    ("unrestricted_volumes", ListOf(&Fields(&volume_fields(Text), &[]))),
                ],
                &[],
            ),
        ),
        ("shutdown_signal", Signal),
    ],
    &["name", "executable"],
);

const FILE: Shape = Fields(&[("processes", ListOf(&PROCESS))], &[]);

pub fn check(job: &str, content: &[u8], file: &Position) -> Faults {
    let (mut faults, mut dropped) = (Faults::new(), Faults::new());
    let Some(document) = faults.keep(yaml::parse_authored(content, file, Dialect::Go, &mut dropped)) else {
        return faults;
    };
    for repeat in dropped.iter().filter(|fault| fault.kind == Kind::RepeatedKey) {
        faults.push(Fault::new("bpm refuses a key that a map has twice").at(repeat.position.as_ref().unwrap_or(file)));
    }
    check_shape(&document, "the file", &FILE, &mut faults);
    let own_folders = ["data", "store"].map(|disk| format!("/var/vcap/{disk}/{job}"));
    for process in document.list_at("processes").unwrap_or_default() {
        if process.is_null() {
            faults.push(Fault::new("an item of 'processes' is empty").at(&process.at));
        }
        let paths =
            process.list_at("additional_volumes").unwrap_or_default().iter().filter_map(|volume| volume.get("path"));
        for path in paths.filter(|path| own_folders.iter().any(|own| path.text() == Some(own))) {
            let fault = Fault::new("the job's own data or store folder cannot be an additional volume").at(&path.at);
            faults.push(fault.help("set 'ephemeral_disk' or 'persistent_disk' instead"));
        }
    }
    faults
}

/// bpm cuts the fraction off a float.
fn number(node: &Node) -> Option<f64> {
    match node.typed()? {
        Typed::Int(number) => Some(number as f64),
        Typed::Float(number) => Some(number),
        _ => None,
    }
}

/// Words such as `yes` and `off` do in quotes too, though `"true"` does not.
fn is_flag(node: &Node) -> bool {
    let is_word =
        |text: &str| matches!(go::resolve(text), Typed::Bool(_)) && !["true", "false"].contains(&&*text.to_lowercase());
    node.as_bool().is_some() || node.as_str().is_some_and(is_word)
}

pub(in crate::check) fn is_on(flag: &Node) -> bool {
    is_flag(flag) && flag.text().is_some_and(|text| go::resolve(text) == Typed::Bool(true))
}

fn is_memory(text: &str) -> bool {
    let text = text.trim().to_uppercase();
    let (amount, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let is_multiple =
        unit.strip_prefix(['K', 'M', 'G', 'T', 'P', 'E']).is_some_and(|rest| matches!(rest, "" | "B" | "IB"));
    amount.parse::<f64>().is_ok_and(|amount| amount >= 0.0) && (unit == "B" || is_multiple)
}

fn check_shape(node: &Node, what: &str, shape: &Shape, faults: &mut Faults) {
    let mut require = |holds: bool, wanted: &str| {
        if !holds {
            faults.push(Fault::new(format!("{what} must be {wanted}")).at(&node.at));
        }
    };
    match shape {
        _ if node.is_null() => {}
        Text => drop(faults.keep(node.want_text(what))),
        Flag => require(is_flag(node), "true or false"),
        Integer => require(number(node).is_some_and(|number| number.abs() <= i64::MAX as f64), "an integer"),
        Count => require(
            number(node).is_some_and(|count| (0.0..=u64::MAX as f64).contains(&count)),
            "an integer that is not negative",
        ),
        Memory => require(node.text().is_some_and(is_memory), "a size with a unit, such as 512M or 2G"),
        Signal => require(matches!(node.text(), Some("TERM" | "INT" | "")), "TERM or INT"),
        VolumePath => {
            let inside = node.text().and_then(|path| path.strip_prefix("/var/vcap/"));
            let is_canonical = inside.is_some_and(|path| path.split('/').all(|part| !matches!(part, "" | "." | "..")));
            require(is_canonical, "below /var/vcap, with no '.', '..' or extra slash");
        }
        ListOf(item) => {
            let items = faults.keep(node.want_list(what)).unwrap_or_default();
            items.iter().for_each(|node| check_shape(node, &format!("an item of {what}"), item, faults));
        }
        MapOf(item) => {
            let entries = faults.keep(node.want_map(what)).into_iter().flat_map(|entries| entries.iter());
            entries.for_each(|(_, node)| check_shape(node, &format!("a value of {what}"), item, faults));
        }
        Fields(fields, required) => {
            if faults.keep(node.want_map(what)).is_none() {
                return;
            }
            let names: Vec<_> = fields.iter().map(|(name, _)| *name).collect();
            faults.extend(node.unnamed_unknown_keys(what, &names).map(|fault| fault.note("bpm ignores it")));
            let missing = required.iter().filter(|key| node.get(key).is_none_or(|value| value.text() == Some("")));
            faults.extend(missing.map(|key| Fault::new(format!("{what} has no '{key}'")).at(&node.at)));
            for (name, shape) in *fields {
                node.get(name).into_iter().for_each(|value| check_shape(value, &format!("'{name}'"), shape, faults));
            }
        }
    }
}
