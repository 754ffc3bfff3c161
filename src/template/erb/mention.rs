//! What a template's code names, whether or not that code runs.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MentionKind {
    /// `p("name")` with no fallback: the template fails if this runs and the property is not set.
    NeedsProperty,
    /// `p` with a fallback or with other names, or `if_p`.
    TriesProperty,
    /// A chain such as `properties.db.port.to_s`, which may end in methods.
    PropertyPath,
    /// Any property whose name starts with this may be read, by a name that is worked out while rendering.
    PropertyPrefix,
    /// A tag that prints the property as it is, directly or through the variable of its `if_p` block.
    PrintsProperty,
    /// A string that may be a property's name.
    Text,
    NeedsLink,
    TriesLink,
    /// A tag that ends in `.to_yaml`. The name is the text that follows the tag.
    DumpsYaml,
    /// A call whose result differs from run to run.
    Varies,
    /// A field of `spec`.
    SpecField,
    /// A call such as `else` on what `if_link` returns, or `else_if_link` on anything.
    ChainsOnLink,

    // The rest take Ruby's own parser to find.
    /// `if_p` with a block that never looks at the value.
    IgnoresValue,
    DefinesMethod,
    /// A call with no receiver to a method that no director provides.
    CallsMethod,
    /// A library that the template uses, and the director has only by chance, since nothing requires it.
    UnrequiredLibrary,
    /// One that it uses without requiring, and that a director's own code requires.
    DirectorsLibrary,
}

#[derive(Clone, Debug)]
pub struct Mention {
    pub kind: MentionKind,
    pub name: String,
    pub line: usize,
}
