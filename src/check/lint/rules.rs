//! The name of every rule, and what it finds.

/// The rule of a fault that stops a build or a deploy, and has no rule of its own.
pub(super) const OTHER: &str = "invalid";

pub const RULES: [(&str, &str); 32] = [
    (OTHER, "a spec, template or test that a build or a director refuses"),
    ("syntax", "an ERB template that Ruby cannot parse"),
    ("unknown-key", "an unknown or misspelt key in a job's or a package's spec"),
    ("undeclared-property", "a property that is read but not declared"),
    ("unused-property", "a property that is declared, and neither read nor exported"),
    ("unconsumed-link", "a link that is used but not consumed"),
    ("undeclared-export", "a link that exports a property which is not declared"),
    ("computed-unseen", "an ERB template or a link that needs a computed or merged value"),
    ("invalid-default", "a default that fails its schema"),
    ("unstorable-default", "a default, such as a date, that the director cannot store"),
    ("secret-default", "a secret property with a default"),
    ("ignored-value", "if_p on a boolean, whose block runs for false too"),
    ("unlisted-template", "a file in templates/ that the spec omits"),
    ("unused-partial", "a partial that no template includes"),
    ("duplicate-destination", "two templates that write one file"),
    ("unquoted-shell", "a value put into a script without shell quoting"),
    ("unquoted-yaml", "a value put into YAML or JSON without escaping"),
    ("varying-output", "output that changes from run to run, and so restarts instances on every deploy"),
    ("leaked-method", "a call to a method that only another template defines"),
    ("undefined-method", "a name that no template, and no director, defines"),
    ("unrequired-library", "a library that is used without require"),
    ("crlf", "a script with CRLF line endings or a byte order mark"),
    ("packaging-errexit", "a packaging script without set -e"),
    ("package-reference", "a package that is missing, named twice, or part of a cycle"),
    ("render", "a template that fails with the job's defaults, for a reason other than a missing value"),
    ("invalid-yaml", "rendered YAML that does not parse"),
    ("invalid-json", "rendered JSON that does not parse"),
    ("document-end", "rendered YAML that goes on after an end marker"),
    ("bpm", "a rendered bpm.yml that does not have bpm's shape"),
    ("monit", "a monit file that is missing or malformed"),
    ("script-syntax", "a script that bash -n refuses"),
    ("script-interpreter", "a hook in bin/ with no #! line, which the agent cannot run"),
];
