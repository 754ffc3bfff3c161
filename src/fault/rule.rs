//! The names by which users know kinds of finding, and allow them.

/// Gives each rule its name and what it finds, in one place.
macro_rules! rules {
    ($($rule:ident = $name:literal, $finds:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Rule {
            $($rule,)*
        }

        impl Rule {
            pub const ALL: &[Rule] = &[$(Rule::$rule,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Rule::$rule => $name,)*
                }
            }

            pub fn finds(self) -> &'static str {
                match self {
                    $(Rule::$rule => $finds,)*
                }
            }
        }
    };
}

rules! {
    // Of a release. In lint, a fault with no rule of its own is `invalid`.
    Invalid = "invalid", "a spec, template or test that a build or a director refuses";
    Syntax = "syntax", "an ERB template that Ruby cannot parse";
    UnknownKey = "unknown-key", "a misspelt or misplaced key in a job's or a package's spec";
    RepeatedKey = "repeated-key", "a key that a YAML map has twice, so that one value is dropped";
    IgnoredDocument = "ignored-document", "a second YAML document in a file of which only the first is read";
    UndeclaredProperty = "undeclared-property", "a property that is read but not declared";
    UnusedProperty = "unused-property", "a property that is declared, and neither read nor exported";
    UnconsumedLink = "unconsumed-link", "a link that is used but not consumed";
    UndeclaredExport = "undeclared-export", "a link that exports a property which is not declared";
    ComputedUnseen = "computed-unseen", "an ERB template or a link that needs a computed or merged value";
    InvalidDefault = "invalid-default", "a default that fails its schema";
    UnstorableDefault = "unstorable-default", "a default, such as a date, that the director cannot store";
    UnenforcedRequired = "unenforced-required", "a required property in a job without the guard, which no director enforces";
    SecretDefault = "secret-default", "a secret property with a default";
    IgnoredValue = "ignored-value", "if_p on a boolean, whose block runs for false too";
    UnlistedTemplate = "unlisted-template", "a file in templates/ that the spec omits";
    UnusedPartial = "unused-partial", "a partial that no template includes";
    DuplicateDestination = "duplicate-destination", "two templates that write one file";
    UnquotedShell = "unquoted-shell", "a password or other free text put into a script without shell quoting";
    UnquotedYaml = "unquoted-yaml", "a password or other free text put into YAML or JSON without escaping";
    VaryingOutput = "varying-output", "output that changes from run to run, and so restarts instances on every deploy";
    LeakedMethod = "leaked-method", "a call to a method that only another template defines";
    UndefinedMethod = "undefined-method", "a name that no template, and no director, defines";
    UnrequiredLibrary = "unrequired-library", "a library that is used without require, and that a director has only by chance";
    CreateEnv = "create-env", "what a template needs and `bosh create-env` does not give it";
    Crlf = "crlf", "a script with CRLF line endings or a byte order mark";
    PackagingErrexit = "packaging-errexit", "a packaging script without set -e";
    PackageReference = "package-reference", "a package that is missing, named twice, or part of a cycle";
    PackageFiles = "package-files", "a package whose files are not at hand, such as a pattern that matches nothing";
    Render = "render", "a template that names a constant which does not exist, or runs out of time";
    InvalidYaml = "invalid-yaml", "rendered YAML that does not parse";
    InvalidJson = "invalid-json", "rendered JSON that does not parse";
    DocumentEnd = "document-end", "rendered YAML that goes on after an end marker";
    Bpm = "bpm", "a rendered bpm.yml that does not have bpm's shape";
    Monit = "monit", "a monit file that is missing or malformed";
    Hooks = "hooks", "a step in hooks.yml that the hooks refuse, or that no hook of the spec runs";
    ScriptSyntax = "script-syntax", "a script that bash -n refuses";
    ScriptInterpreter = "script-interpreter", "a hook in bin/ with no #! line, which the agent cannot run";

    // Of the files of an instance's jobs, taken together.
    UnlistedPackage = "unlisted-package", "a path in a package that no job on the instance lists";
    UnwrittenPath = "unwritten-path", "a path in a job's folder that no template writes";
    ProcessMismatch = "process-mismatch", "monit and bpm.yml naming different processes";
    MissingBpm = "missing-bpm", "a job that runs through bpm, on an instance with no bpm job";
    MissingDisk = "missing-disk", "a job that needs a persistent disk, in a group with none";

    // Of the certificates in variables and properties.
    ExpiredCertificate = "expired-certificate", "a certificate that has expired, or is not valid yet";
    ExpiringCertificate = "expiring-certificate", "a certificate that expires within 30 days";
    CertificateMismatch = "certificate-mismatch", "a certificate that does not match its key or its CA";

    // Of what a job is given, and of a deployment.
    Schema = "schema", "a value that its property's schema refuses";
    RequiredProperty = "required-property", "a required property with no value";
    DeprecatedProperty = "deprecated-property", "a deprecated property that is given a value";
    ChangedValue = "changed-value", "a value that bosh or the director turns into another";
    RequiredLink = "required-link", "a required link that is not provided";
    MissingLink = "missing-link", "a link that a template needs and does not have";
    UnresolvedLink = "unresolved-link", "a link with no provider";
    AmbiguousLink = "ambiguous-link", "a link with several providers";
    UnknownLink = "unknown-link", "a link in a manifest that the job's spec lacks";
    ManualLink = "manual-link", "a manual link with no instances";
    PackageClash = "package-clash", "colocated jobs that need different packages of one name";
    MisspeltKey = "misspelt-key", "a key of a manifest or config that is a slip for a known one";
    MissingKey = "missing-key", "a key that a director needs";
    RefusedSetting = "refused-setting", "a setting that a director refuses";
    IgnoredSetting = "ignored-setting", "a setting that a director accepts and that has no effect";
    NotUploaded = "not-uploaded", "a release or stemcell that the director lacks";
    AssumedPlacement = "assumed-placement", "a change whose effect depends on addresses or AZs that only the director knows";
    InvalidCount = "invalid-count", "canaries or max_in_flight that is no count";
    InvalidVariable = "invalid-variable", "double brackets around what is no variable's name";
    OtherVersion = "other-version", "a release that is given in another version than the manifest's";
    UnpinnedStemcell = "unpinned-stemcell", "a stemcell whose version is 'latest' in both states of a diff";
}

impl Rule {
    pub fn named(name: &str) -> Option<Rule> {
        Rule::ALL.iter().copied().find(|rule| rule.name() == name)
    }
}
