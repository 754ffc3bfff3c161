//! The moments at which the BOSH agent calls a job.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    PreStart,
    PostStart,
    PostDeploy,
    PreStop,
    Drain,
    PostStop,
}

impl Hook {
    pub const ALL: [Hook; 6] =
        [Hook::PreStart, Hook::PostStart, Hook::PostDeploy, Hook::PreStop, Hook::Drain, Hook::PostStop];

    pub fn named(name: &str) -> Option<Hook> {
        Hook::ALL.into_iter().find(|hook| hook.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Hook::PreStart => "pre-start",
            Hook::PostStart => "post-start",
            Hook::PostDeploy => "post-deploy",
            Hook::PreStop => "pre-stop",
            Hook::Drain => "drain",
            Hook::PostStop => "post-stop",
        }
    }
}
