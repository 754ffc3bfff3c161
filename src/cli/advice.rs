//! Advice that names a flag. The same fault can come from many commands, and is given it only by those with that flag.

use std::collections::HashSet;
use std::sync::OnceLock;

use crate::fault::{Fault, Kind};

/// The flag that would mend a fault, and how to use it.
fn remedy(kind: &Kind, has_flag: impl Fn(&str) -> bool) -> Option<(&'static str, String)> {
    let (flag, advice) = match kind {
        Kind::UnresolvedLink => ("links", "describe it in a file, and pass that with --links"),
        Kind::NoSuchJob | Kind::NotARelease => ("dir", "name the release's folder with --dir"),
        Kind::NoReleaseName => ("name", "pass --name"),
        Kind::UnusableReleaseName => ("name", "choose another with --name"),
        Kind::NoNextVersion => ("version", "choose the version with --version"),
        Kind::VersionTaken => ("version", "choose another with --version, or leave that out for the next one"),
        Kind::UncommittedChanges => ("force", "pass --force"),
        Kind::UnusableHooks => ("hooks-binary", "pass --hooks-binary with a static boshpack-hooks for x86-64 Linux"),
        Kind::MirrorCredentials => {
            ("embed-downloads", "add --embed-downloads, so that they are used only on this machine")
        }
        Kind::NotEjected => ("force", "pass --force to discard it"),
        Kind::StaleSnapshot => ("update", "if the change is meant, run `boshpack job test --update`"),
        Kind::UndefinedVariable(name) if has_flag("stand-in") => {
            let advice = format!("give it with -v {name}=VALUE or in a vars file (-l)");
            return Some(("var", format!("{advice}; if only CredHub has it, pass --stand-in {name}")));
        }
        Kind::UndefinedVariable(name) | Kind::StructuralVariable(name) => {
            return Some(("var", format!("give it with -v {name}=VALUE or in a vars file (-l)")));
        }
        Kind::KnownToDirector => ("director", "start from what is deployed with --director"),
        Kind::SeveralDirectors => ("director-name", "choose one with --director-name"),
        Kind::UngeneratedVariable => {
            ("vars-store", "it is declared under 'variables', so --vars-store can generate it")
        }
        Kind::ReleaseNotGiven => {
            ("release", "give its folder or tarball with --release, or use --skip-missing-releases")
        }
        Kind::ReleaseNotFetched => (
            "fetch",
            "download it with --fetch, give its folder or tarball with --release, or use --skip-missing-releases",
        ),
        Kind::Offline => ("fetch", "pass --fetch"),
        Kind::DeploymentNotGiven => ("linked", "give that manifest with --linked"),
        Kind::UninterpolatedDeployment => ("linked", "give --linked that manifest with its variables interpolated"),
        _ => return None,
    };
    Some((flag, advice.to_owned()))
}

/// Knows the flags of the command that is running.
pub(super) struct Adviser {
    /// Such as `job` and `render`.
    words: Vec<String>,
    /// Most runs have no fault, so the commands are described again only when one does.
    describe_commands: fn() -> clap::Command,
    flags: OnceLock<HashSet<String>>,
}

impl Adviser {
    pub fn new(matches: &clap::ArgMatches, describe_commands: fn() -> clap::Command) -> Self {
        let commands = std::iter::successors(matches.subcommand(), |(_, inner)| inner.subcommand());
        Self { words: commands.map(|(word, _)| word.to_owned()).collect(), describe_commands, flags: OnceLock::new() }
    }

    fn has_flag(&self, flag: &str) -> bool {
        let flags = self.flags.get_or_init(|| {
            let mut all = (self.describe_commands)();
            all.build();
            let running = self.words.iter().try_fold(&all, |command, word| command.find_subcommand(word));
            running
                .into_iter()
                .flat_map(clap::Command::get_arguments)
                .filter_map(clap::Arg::get_long)
                .map(str::to_owned)
                .collect()
        });
        flags.contains(flag)
    }

    /// What to do about a fault: its own help, and the flag that would mend it.
    pub fn help(&self, fault: &Fault) -> Option<String> {
        let advice = remedy(&fault.kind, |flag| self.has_flag(flag))
            .filter(|(flag, _)| self.has_flag(flag))
            .map(|(_, advice)| advice);
        match (&fault.help, advice) {
            (Some(question), Some(advice)) if question.ends_with('?') => Some(format!("{question} If not, {advice}")),
            (Some(help), Some(advice)) => Some(format!("{help}, or {advice}")),
            (help, advice) => help.clone().or(advice),
        }
    }
}
