//! What an expectation is about: a rendered file, narrowed to a section, a value at a path, or some of its lines.

use fancy_regex::Regex;

use super::pattern::{self, is_match};
use super::section::Section;
use crate::fault::{Fault, Position, Result};
use crate::job::RenderedFile;
use crate::yaml::{self, Lookup, Node, Pointer, Value, route};

/// The keys that a file or a test may set for all its expectations.
pub(super) const INHERITED_KEYS: [&str; 3] = ["file", "section", "lines"];

/// Those keys as written, since each case of a table fills in their placeholders anew.
#[derive(Clone, Default)]
pub(super) struct Defaults {
    pub file: Option<Node>,
    pub section: Option<Node>,
    pub lines: Option<Node>,
}

impl Defaults {
    /// These, with the keys of `owner` in their place. A section belongs to its file, and `false` sets a key aside.
    pub fn with(&self, owner: &Node) -> Self {
        let own = |key| owner.get(key).cloned();
        let section = if owner.get("file").is_some() { None } else { self.section.clone() };
        let is_on = |node: &Node| node.as_bool() != Some(false);
        Self {
            file: own("file").or_else(|| self.file.clone()),
            section: own("section").or(section).filter(is_on),
            lines: own("lines").or_else(|| self.lines.clone()).filter(is_on),
        }
    }
}

/// Each part narrows what the one before it found.
#[derive(Clone)]
pub(super) struct Subject {
    section: Option<Section>,
    place: Option<Place>,
    lines: Option<Lines>,
}

/// A value within YAML or JSON.
#[derive(Clone)]
struct Place {
    document: usize,
    path: Pointer,
}

#[derive(Clone)]
enum Lines {
    All,
    Matching(Box<Regex>),
}

impl Subject {
    /// `defaults` already has the item's own keys.
    pub fn parse(item: &Node, defaults: &Defaults) -> Result<Self> {
        let place = Place::parse(item)?;
        let lines = match defaults.lines.as_ref().filter(|_| place.is_none() || item.get("lines").is_some()) {
            Some(node) if node.as_bool() == Some(true) => Some(Lines::All),
            Some(node) => Some(Lines::Matching(pattern::parse(node, "'lines'")?)),
            None => None,
        };
        Ok(Self { section: defaults.section.as_ref().map(Section::parse).transpose()?, place, lines })
    }

    pub fn is_whole_file(&self) -> bool {
        self.section.is_none() && self.place.is_none()
    }

    /// Whether it may be any value, and not only text.
    pub fn is_value(&self) -> bool {
        self.place.is_some() && self.lines.is_none()
    }

    pub fn is_lines(&self) -> bool {
        self.lines.is_some()
    }

    pub fn name(&self, file: &RenderedFile) -> String {
        let path = self.place.iter().map(|place| format!("/{}", place.path.text().trim_start_matches('/')));
        let section = self.section.iter().map(|section| format!("the section {}", section.name()));
        path.chain(section).chain([file.destination.clone()]).collect::<Vec<_>>().join(" in ")
    }

    /// The inner fault says that it is absent. A path that does not fit the file is no proof of that.
    pub fn find(&self, file: &RenderedFile) -> Result<std::result::Result<Value, Fault>> {
        let whole = String::from_utf8_lossy(&file.content);
        let section = match self.section.as_ref().map(|section| section.find(&whole)).transpose()? {
            Some(Err(fault)) => {
                return Ok(Err(Fault { message: format!("{} in {}", fault.message, file.destination), ..fault }));
            }
            Some(Ok(text)) => Some(text),
            None => None,
        };
        let value = match &self.place {
            Some(place) => place.find(section.as_ref().map_or(&file.content, String::as_bytes), &file.destination)?,
            None => Some(section.as_deref().unwrap_or(&whole).into()),
        };
        match (value, &self.lines) {
            (None, _) => Ok(Err(Fault::new(format!("there is no {}", self.name(file))))),
            (Some(value), None) => Ok(Ok(value)),
            (Some(Value::Text(text)), Some(lines)) => lines.of(&text).map(Ok),
            (Some(value), Some(_)) => {
                Err(Fault::new(format!("{} is {}, which has no lines", self.name(file), value.type_name())).into())
            }
        }
    }
}

impl Lines {
    /// A list of the chosen lines that are not blank, without the space around them.
    fn of(&self, text: &str) -> Result<Value> {
        let mut chosen = Vec::new();
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            let is_chosen = match self {
                Self::All => true,
                Self::Matching(pattern) => is_match(pattern, line)?,
            };
            chosen.extend(is_chosen.then(|| line.trim().into()));
        }
        Ok(Value::list(chosen))
    }
}

impl Place {
    fn parse(item: &Node) -> Result<Option<Self>> {
        let (document, path) = (item.get("document"), item.get("path"));
        if document.is_none() && path.is_none() {
            return Ok(None);
        }
        let document = match document {
            Some(node) => {
                let index = node.as_int().and_then(|index| usize::try_from(index).ok());
                index.ok_or_else(|| node.must_be("'document'", "an index from 0"))?
            }
            None => 0,
        };
        let written = path.map_or(Ok("/"), |node| node.want_text("'path'"))?;
        let at = path.map_or(&item.at, |node| &node.at);
        if !written.starts_with('/') {
            return Err(Fault::new("a path starts with a slash, as in /users/0/name").at(at).into());
        }
        // A spare slash would name the empty key, which no file has.
        let steps: String = written.split('/').filter(|step| !step.is_empty()).flat_map(|step| ["/", step]).collect();
        let path = Pointer::parse(&steps).map_err(|faults| faults.map(|fault| fault.at(at)))?;
        Ok(Some(Self { document, path }))
    }

    fn find(&self, content: &[u8], destination: &str) -> Result<Option<Value>> {
        let documents = yaml::parse_all(content, &Position::file(format!("the rendered {destination}")))?;
        match documents.get(self.document).map(|root| self.path.look_up(root)) {
            Some(Lookup::Found(node)) => Ok(Some(route::as_written(node))),
            Some(Lookup::Wrong(fault)) => Err(fault.note(format!("the path does not fit {destination}")).into()),
            Some(Lookup::Absent(_)) | None => Ok(None),
        }
    }
}
