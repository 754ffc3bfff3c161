//! The shape of `bpm.yml`, as bpm reads and validates it.

use crate::fault::{Fault, Faults};
use crate::yaml::Node;

enum Shape {
    /// Any scalar, since Go fills a string field from one.
    Text,
    Flag,
    Count,
    Signal,
    VolumePath,
    ListOf(&'static Shape),
    MapOf(&'static Shape),
    /// Known keys, then those that must be there.
    Fields(&'static [(&'static str, Shape)], &'static [&'static str]),
}

use Shape::{Count, Fields, Flag, ListOf, MapOf, Signal, Text, VolumePath};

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
            Fields(&[("memory", Text), ("open_files", Count), ("processes", Count), ("core_file_size", Count)], &[]),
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
                    ("unrestricted_volumes", ListOf(&Fields(&volume_fields(Text), &["path"]))),
                ],
                &[],
            ),
        ),
        ("shutdown_signal", Signal),
    ],
    &["name", "executable"],
);

pub fn check(document: &Node) -> Faults {
    let mut faults = Faults::new();
    check_shape(document, "the file", &Fields(&[("processes", ListOf(&PROCESS))], &[]), &mut faults);
    faults
}

fn check_shape(node: &Node, what: &str, shape: &Shape, faults: &mut Faults) {
    let refused = |wanted: &str| Fault::new(format!("{what} must be {wanted}")).at(&node.at);
    match shape {
        _ if node.is_null() => {}
        Text => drop(faults.keep(node.want_text(what))),
        Flag => drop(faults.keep(node.want_bool(what))),
        Count => faults.extend(node.as_int().is_none().then(|| refused("an integer"))),
        Signal => faults.extend((!matches!(node.text(), Some("TERM" | "INT" | ""))).then(|| refused("TERM or INT"))),
        VolumePath => {
            let inside = node.text().and_then(|path| path.strip_prefix("/var/vcap/"));
            let is_canonical = inside.is_some_and(|path| path.split('/').all(|part| !matches!(part, "" | "." | "..")));
            faults.extend((!is_canonical).then(|| refused("below /var/vcap, with no '.', '..' or extra slash")));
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
