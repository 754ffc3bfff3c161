//! The kinds of fault that code tells apart.

/// What happened, for code that acts on a fault or advises on it. Nothing reads a fault's message to find out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    #[default]
    Other,
    /// A template needed one of these properties, and none has a value.
    MissingProperty(Box<[String]>),
    /// A template needed this link.
    MissingLink(Box<str>),
    /// The spec requires a link that was not provided.
    UnresolvedLink,
    /// A director would refuse this property's value, or its lack of one, before it rendered anything.
    RefusedProperty(Box<str>),
    /// Something that was supplied has no effect.
    IgnoredInput,
    /// A map has one key twice.
    RepeatedKey,
    /// A template stopped on purpose, with `raise` or `fail`.
    Raised,
    UndefinedConstant,
    OutOfTime,
    /// Ruby cannot be started.
    NoRuby,
    /// The release's folder has no job of that name.
    NoSuchJob,
    NotARelease,
    /// A sound tarball of something else, such as a stemcell.
    OtherTarball,
    /// Neither the settings nor the caller give the release a name.
    NoReleaseName,
    /// A folder's name cannot be a release's.
    UnusableReleaseName,
    /// The next version cannot be worked out from the last.
    NoNextVersion,
    VersionTaken,
    UncommittedChanges,
    /// A package's pattern leads into an empty folder, as that of a submodule which is not checked out.
    EmptySourceFolder,
    /// There is no hooks binary, or it would not run on a VM.
    UnusableHooks,
    /// A mirror's credentials would be written into the release.
    MirrorCredentials,
    /// Something must be downloaded, and the command may use no network.
    Offline,
    StaleSnapshot,
    /// Ejecting would replace or remove a file that is not as it left it.
    NotEjected,
    /// Something was assumed that a director could have told.
    KnownToDirector,
    /// A variable has no value, and no entry under `variables` says how to make one.
    UndefinedVariable(Box<str>),
    /// As that, where its value decides what the deployment is made of, so that no stand-in will do.
    StructuralVariable(Box<str>),
    /// An export has the deployment's credentials under more than one director.
    SeveralDirectors,
    /// A variable has such an entry, and there is nowhere to keep what would be made.
    UngeneratedVariable,
    /// A manifest uses a release that was not given.
    ReleaseNotGiven,
    /// As that, and the manifest says where to download it.
    ReleaseNotFetched,
    /// A link comes from a deployment whose manifest was not given.
    DeploymentNotGiven,
    /// That manifest was given with its variables still in it.
    UninterpolatedDeployment,
}
