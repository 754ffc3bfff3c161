//! The table of `bosh instances --details`.

use indexmap::IndexMap;

use super::bosh::Row;
use crate::deployment::InstanceState;
use crate::deployment::live::{LiveInstance, Status, VmStatus};
use crate::fault::{Fault, Result};

/// An instance has a row for each of its VMs, and the newest comes last.
pub(super) fn read_instances(rows: &[Row]) -> Result<Vec<LiveInstance>> {
    let by_name: IndexMap<_, _> = rows.iter().map(|row| (row.cell("instance"), row)).collect();
    let unreadable = |name| Fault::new(format!("cannot read what `bosh instances --details` says of '{name}'"));
    by_name.into_iter().map(|(name, row)| read_instance(row).ok_or_else(|| unreadable(name).into())).collect()
}

fn read_instance(row: &Row) -> Option<LiveInstance> {
    let (group, id) = row.cell("instance").rsplit_once('/')?;
    let state = match row.cell("state") {
        "started" => InstanceState::Started,
        "stopped" => InstanceState::Stopped,
        "detached" => InstanceState::Detached,
        _ => return None,
    };
    let vm = match row.cell("process_state") {
        _ if row.cell("vm_cid").is_empty() => VmStatus::Absent,
        // bosh leaves the cell empty for an instance that is running and has no processes.
        "running" | "" => VmStatus::Running,
        "unresponsive agent" => VmStatus::Silent,
        _ => VmStatus::NotRunning,
    };
    let ips = row.cell("ips").lines().map(|ip| ip.split('/').next()?.parse().ok());
    Some(LiveInstance {
        group: group.to_owned(),
        id: id.to_owned(),
        index: row.cell("index").parse().ok()?,
        az: Some(row.cell("az").to_owned()).filter(|az| !az.is_empty()),
        bootstrap: row.cell("bootstrap") == "true",
        ips: ips.collect::<Option<_>>()?,
        status: Status {
            state,
            vm,
            has_disk: !row.cell("disk_cids").is_empty(),
            is_ignored: row.cell("ignore") == "true",
        },
    })
}
