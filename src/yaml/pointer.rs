//! The paths of ops files, such as `/instance_groups/name=web/jobs/-`, and following them through a document.

use super::{MAX_DEPTH, Mapping, Node};
use crate::fault::{Fault, Faults, Position};

/// How many names an absent one is compared with, in search of a misspelling.
const MOST_COMPARED: usize = 200;

/// A path into a document. The empty path is the root.
#[derive(Clone, Debug)]
pub struct Pointer {
    text: String,
    pub(super) steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub target: Target,
    /// As written, without its modifiers.
    name: String,
    /// Whether this step or one before it ends in `?`.
    optional: bool,
    /// The sum of its `:next` and `:prev` modifiers.
    shift: i64,
    /// Where `:before` or `:after` inserts, counted from the item.
    pub insertion: Option<usize>,
    /// Where the step ends in the path's text.
    end: usize,
}

#[derive(Clone, Debug)]
pub(super) enum Target {
    Key(String),
    Index(i64),
    Matching { key: String, value: String },
    End,
}

/// What a document has at a path. The faults have no position, and hold no value of the document's.
pub enum Lookup<'n> {
    Found(&'n Node),
    /// A key, index or matching item on the way is not there, or the way leads through null.
    Absent(Fault),
    /// The path does not fit the document: several items match, or a step meets the wrong type.
    Wrong(Fault),
}

/// Why a path could not be followed.
pub struct Miss {
    pub fault: Box<Fault>,
    cause: Cause,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    LastStepAbsent,
    Absent,
    Wrong,
}

impl Miss {
    /// Whether all that is wrong is that the last key or index is not there, which is what an ops file calls absent.
    pub fn lacks_only_last_step(&self) -> bool {
        self.cause == Cause::LastStepAbsent
    }
}

impl From<Fault> for Miss {
    fn from(fault: Fault) -> Self {
        Self { fault: Box::new(fault), cause: Cause::Wrong }
    }
}

impl From<Miss> for Faults {
    fn from(miss: Miss) -> Self {
        (*miss.fault).into()
    }
}

/// Where one step leads.
#[derive(Clone, Copy)]
pub(super) enum Child<'p> {
    Key(&'p str),
    Item(usize),
    /// An optional step that matched nothing, or the end of a list.
    Absent,
}

/// The items of a list that have some value under some key.
pub(super) enum Matches {
    None,
    One(usize),
    Several(usize),
}

/// What a step starts from: a plain node, or a draft that keeps an index of its items.
pub(super) trait Parent {
    /// Gives the type, and the keys of a map.
    fn node(&self) -> &Node;
    fn length(&self) -> usize;
    fn matches(&mut self, key: &str, value: &str) -> Matches;
    /// The string that each item has under `key`.
    fn fields(&self, key: &str) -> impl Iterator<Item = &str>;
}

impl Parent for &Node {
    fn node(&self) -> &Node {
        self
    }

    fn length(&self) -> usize {
        self.as_list().map_or(0, <[Node]>::len)
    }

    fn matches(&mut self, key: &str, value: &str) -> Matches {
        Matches::among(self, |item| item.get(key).and_then(Node::as_str) == Some(value))
    }

    fn fields(&self, key: &str) -> impl Iterator<Item = &str> {
        self.as_list().unwrap_or_default().iter().filter_map(move |item| item.get(key)?.as_str())
    }
}

/// A node in whose items a number or a boolean matches its text.
struct AsWritten<'n>(&'n Node);

impl Parent for AsWritten<'_> {
    fn node(&self) -> &Node {
        self.0
    }

    fn length(&self) -> usize {
        self.0.length()
    }

    fn matches(&mut self, key: &str, value: &str) -> Matches {
        Matches::among(self.0, |item| {
            let mut entries = item.as_map().into_iter().flat_map(Mapping::iter);
            entries.any(|(name, field)| name.key_text() == key && field.text() == Some(value))
        })
    }

    fn fields(&self, key: &str) -> impl Iterator<Item = &str> {
        self.0.fields(key)
    }
}

impl Matches {
    fn among(list: &Node, is_wanted: impl Fn(&Node) -> bool) -> Self {
        let items = list.as_list().unwrap_or_default().iter().enumerate();
        let mut matching = items.filter(|(_, item)| is_wanted(item));
        match (matching.next(), matching.count()) {
            (None, _) => Self::None,
            (Some((index, _)), 0) => Self::One(index),
            (Some(_), more) => Self::Several(more + 1),
        }
    }
}

impl Step {
    fn parse(token: &str, is_last: bool, optional: &mut bool, end: usize) -> Result<Self, String> {
        let mut pieces = token.split(':');
        let name = pieces.next().unwrap_or_default().replace("~1", "/").replace("~7", ":").replace("~0", "~");
        let (mut shift, mut insertion) = (0, None);
        for modifier in pieces {
            match modifier {
                _ if insertion.is_some() => return Err("nothing may follow ':before' or ':after'".into()),
                "prev" => shift -= 1,
                "next" => shift += 1,
                "before" => insertion = Some(0),
                "after" => insertion = Some(1),
                _ => {
                    return Err(format!("':{modifier}' is not :prev, :next, :before or :after (write a colon as ~7)"));
                }
            }
        }
        *optional |= name.ends_with('?');
        let bare = name.strip_suffix('?').unwrap_or(&name);
        let target = match (name.parse(), bare.split_once('=')) {
            _ if is_last && name == "-" => Target::End,
            (Ok(index), _) => Target::Index(index),
            (_, Some((key, value))) => Target::Matching { key: key.into(), value: value.into() },
            _ => Target::Key(bare.into()),
        };
        if token.contains(':') && matches!(target, Target::Key(_) | Target::End) {
            return Err("a modifier can follow only an index or key=value".into());
        }
        Ok(Self { target, name, optional: *optional, shift, insertion, end })
    }
}

impl Pointer {
    pub fn parse(text: &str) -> crate::fault::Result<Self> {
        let invalid = |cause: String| Fault::new(format!("invalid path '{text}': {cause}"));
        if text.matches('/').count() > MAX_DEPTH {
            return Err(Fault::new(format!("a path has more than {MAX_DEPTH} steps")).into());
        }
        if !text.is_empty() && !text.starts_with('/') {
            return Err(invalid("it must start with '/'".into()).into());
        }
        let (mut steps, mut optional, mut end) = (Vec::new(), false, 0);
        for token in text.split('/').skip(1) {
            end += 1 + token.len();
            steps.push(Step::parse(token, end == text.len(), &mut optional, end).map_err(invalid)?);
        }
        Ok(Self { text: text.to_owned(), steps })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    /// How many maps and lists a replace may have to make on its way.
    pub fn optional_step_count(&self) -> usize {
        self.steps.iter().filter(|step| step.optional).count()
    }

    /// What `document` has at this path. A `?` makes no difference. Unlike an ops file, this finds keys and fields by
    /// how they are written, so that `/ports/80` and `/users/id=7` lead somewhere.
    pub fn look_up<'n>(&self, document: &'n Node) -> Lookup<'n> {
        let mut node = document;
        for depth in 0..self.steps.len() {
            if let Some(entries) = node.as_map()
                && let Some((_, value)) = entries.iter().find(|(key, _)| key.key_text() == self.steps[depth].name)
            {
                node = value;
                continue;
            }
            node = match self.child(depth, &mut AsWritten(node), false) {
                Ok(child) => match child.within(node) {
                    Some(found) => found,
                    None if matches!(self.steps[depth].target, Target::End) => return Lookup::Wrong(names_no_item()),
                    None => return Lookup::Absent(self.absence(depth)),
                },
                Err(_) if node.as_map().is_some() && matches!(self.steps[depth].target, Target::Index(_)) => {
                    return Lookup::Absent(self.absence(depth));
                }
                Err(miss) if miss.cause == Cause::Wrong && !node.is_null() => return Lookup::Wrong(*miss.fault),
                Err(miss) => return Lookup::Absent(*miss.fault),
            };
        }
        Lookup::Found(node)
    }

    /// The value at this path, as `bosh interpolate --path` finds it: an optional key that is absent gives null.
    pub fn find(&self, document: &Node) -> crate::fault::Result<Node> {
        Ok(self.find_from(0, document)?)
    }

    pub(super) fn find_from(&self, depth: usize, mut node: &Node) -> Result<Node, Miss> {
        if depth == self.steps.len() {
            return Ok(node.clone());
        }
        match self.child(depth, &mut node, false)?.within(node) {
            Some(child) => self.find_from(depth + 1, child),
            None => self.find_past_absent(depth, &node.at),
        }
    }

    /// Goes on from step number `depth`, which found nothing.
    pub(super) fn find_past_absent(&self, depth: usize, at: &Position) -> Result<Node, Miss> {
        if matches!(self.steps[depth].target, Target::End) {
            return Err(names_no_item().into());
        }
        self.find_from(depth + 1, &self.made_for(depth, at)?)
    }

    /// Where step number `depth` leads from `parent`.
    pub(super) fn child(&self, depth: usize, parent: &mut impl Parent, may_insert: bool) -> Result<Child<'_>, Miss> {
        let step = &self.steps[depth];
        let way = depth.checked_sub(1).map_or("/", |before| &self.text[..self.steps[before].end]);
        let absent = |fault: Fault| {
            let cause = if depth + 1 == self.steps.len() { Cause::LastStepAbsent } else { Cause::Absent };
            Miss { fault: Box::new(fault), cause }
        };
        let node = parent.node();
        let wrong_type = |wanted: &str| Fault::new(format!("'{way}' is {}, not {wanted}", node.type_name()));
        let index = match &step.target {
            Target::Key(key) => {
                let entries = node.as_map().ok_or_else(|| wrong_type("a map"))?;
                return match entries.get(key) {
                    Some(_) => Ok(Child::Key(key)),
                    None if step.optional => Ok(Child::Absent),
                    None => Err(absent(
                        Fault::new(format!("'{way}' has no key '{key}'"))
                            .help(format!("write '{key}?' if it may be absent"))
                            .suggesting(key, entries.iter().map(|(key, _)| key.key_text()).take(MOST_COMPARED)),
                    )),
                };
            }
            _ if node.as_list().is_none() => return Err(wrong_type("a list").into()),
            Target::End => return Ok(Child::Absent),
            Target::Index(index) => *index,
            Target::Matching { key, value } => match parent.matches(key, value) {
                Matches::One(index) => index as i64,
                Matches::None if step.optional => return Ok(Child::Absent),
                Matches::None => {
                    let mut fault = Fault::new(format!("no item of '{way}' has {key}={value}"));
                    // The values of other keys may be secrets.
                    if key == "name" || key == "alias" {
                        fault = fault.suggesting(value, parent.fields(key).take(MOST_COMPARED));
                    }
                    return Err(Miss { fault: Box::new(fault), cause: Cause::Absent });
                }
                Matches::Several(count) => {
                    return Err(Fault::new(format!("{count} items of '{way}' have {key}={value}")).into());
                }
            },
        };
        if step.insertion.is_some() && !may_insert {
            return Err(Fault::new("':before' and ':after' belong only on the last step of a replace").into());
        }
        let (index, length) = (index.saturating_add(step.shift), parent.length() as i64);
        if !(-length..length).contains(&index) {
            return Err(absent(Fault::new(format!("'{way}' has no item {index}: its length is {length}"))));
        }
        Ok(Child::Item(index.rem_euclid(length) as usize))
    }

    /// What stands in for the absent target of step number `depth`.
    pub(super) fn made_for(&self, depth: usize, at: &Position) -> Result<Node, Miss> {
        Ok(match (&self.steps[depth].target, self.steps.get(depth + 1).map(|next| &next.target)) {
            (Target::Matching { key, value }, _) => {
                let entry = (Node::string(key.as_str(), at), Node::string(value.as_str(), at));
                Node::map(Mapping::from_iter([entry]), at)
            }
            (_, None) => Node::null(at),
            (_, Some(Target::Key(_))) => Node::map(Mapping::new(), at),
            (_, Some(Target::Matching { .. } | Target::End)) => Node::list(Vec::new(), at),
            (_, Some(Target::Index(_))) => {
                return Err(self.absence(depth).help("an index cannot start a list: use '-' or key=value").into());
            }
        })
    }

    fn absence(&self, depth: usize) -> Fault {
        Fault::new(format!("'{}' is absent", &self.text[..self.steps[depth].end]))
    }
}

pub(super) fn names_no_item() -> Fault {
    Fault::new("'-' names no item").help("the last item is -1")
}

impl Child<'_> {
    fn within(self, parent: &Node) -> Option<&Node> {
        match self {
            Self::Key(key) => parent.as_map()?.get(key),
            Self::Item(index) => parent.as_list()?.get(index),
            Self::Absent => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_found_absent_and_wrong_apart() {
        let text = b"args: [a, b]\nnothing: ~\nlist: [{name: x}, {name: x}, {name: z}]";
        let document = crate::yaml::parse(text, &Position::file("x.yml")).unwrap();
        let outcome = |path: &str| match Pointer::parse(path).unwrap().look_up(&document) {
            Lookup::Found(_) => "found",
            Lookup::Absent(_) => "absent",
            Lookup::Wrong(_) => "wrong",
        };
        for path in ["", "/args/-1", "/nothing", "/list/name=z/name", "/list/name=z:prev"] {
            assert_eq!(outcome(path), "found", "{path}");
        }
        for path in ["/args/2", "/args/-3", "/other/deep", "/other?", "/nothing/deep", "/0", "/list/name=w"] {
            assert_eq!(outcome(path), "absent", "{path}");
        }
        for path in ["/list/name=x", "/args/key", "/args/0/key", "/args/-", "/args/0:after"] {
            assert_eq!(outcome(path), "wrong", "{path}");
        }
    }
}
