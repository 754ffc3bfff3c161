//! The launchers through which the agent runs a job's hooks, which live in a package.

use crate::fault::{Fault, Faults};
use crate::job::spec::Spec;
use crate::paths::cleaned;
use crate::steps::hook::Hook;

pub const STEPS_FILE: &str = "config/hooks.yml";
const PACKAGE_SUFFIX: &str = "-hooks";

/// The package is named for its release, because colocated releases may not disagree about a package.
pub fn hooks_package(release_name: &str) -> String {
    format!("{release_name}{PACKAGE_SUFFIX}")
}

pub(in crate::job) fn no_release_name() -> Fault {
    Fault::new("a job with hooks needs its release's name").help("set 'name' in config/final.yml")
}

impl Spec {
    /// The packages that it lists, and then the hooks package if it has hooks.
    pub fn needed_packages(&self, release_name: &str) -> Vec<String> {
        let listed = self.packages.iter().map(|package| package.name.clone());
        listed.chain((!self.hooks.is_empty()).then(|| hooks_package(release_name))).collect()
    }
}

pub(in crate::job) fn release_of_package(package: &str) -> Option<&str> {
    package.strip_suffix(PACKAGE_SUFFIX)
}

/// The hooks that get a launcher. Drain brings pre-stop, which alone is told whether the instance is being deleted.
pub(super) fn launched(spec: &Spec) -> impl Iterator<Item = &'static str> {
    let asks_for = |name: &str| spec.hooks.iter().any(|hook| hook.name == name);
    Hook::ALL
        .map(Hook::name)
        .into_iter()
        .filter(move |&hook| asks_for(hook) || (hook == "pre-stop" && asks_for("drain")))
}

/// Each launcher's destination and content. `release_name` has passed `is_valid_name`.
pub(in crate::job) fn launchers(spec: &Spec, release_name: &str) -> Vec<(String, String)> {
    let package = hooks_package(release_name);
    let launcher = |hook| {
        let script = format!(
            "#!/bin/sh\n\
             # Runs the '{hook}' steps of this job's {STEPS_FILE}.\n\
             job=$(CDPATH='' cd -- \"$(dirname -- \"$0\")/..\" && pwd) || exit\n\
             exec \"${{job%/*/*}}/packages/{package}/bin/boshpack-hooks\" {hook} \"$job\" \"$@\"\n"
        );
        (format!("bin/{hook}"), script)
    };
    launched(spec).map(launcher).collect()
}

pub(in crate::job) fn check_spec(spec: &Spec) -> Faults {
    let writing = |destination: &str| spec.templates.iter().find(|entry| cleaned(&entry.destination) == destination);
    let clashes = launched(spec).filter_map(|hook| {
        let fault = Fault::new(format!("'hooks' writes bin/{hook}, and so does this template"));
        let help = format!("write the template elsewhere, and run it from a step in {STEPS_FILE}");
        Some(spec.fault(fault.help(help), &writing(&format!("bin/{hook}"))?.at))
    });
    let no_steps = spec.hooks.first().filter(|_| writing(STEPS_FILE).is_none()).map(|hook| {
        let fault = Fault::new(format!("the job has hooks, but no template writes {STEPS_FILE}"));
        spec.fault(fault.help("list each hook's steps there"), &hook.at)
    });
    clashes.chain(no_steps).collect()
}
