//! The paths of ops files, such as `/instance_groups/name=web/jobs/-`, and following them through a document.

use crate::fault::Fault;
use crate::yaml::{Data, MAX_DEPTH, Mapping, Node};

/// A path into a document. The empty path is the root.
#[derive(Clone, Debug)]
pub struct Pointer {
    text: String,
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
struct Step {
    target: Target,
    /// Whether this step or one before it ends in `?`.
    optional: bool,
    /// The sum of its `:next` and `:prev` modifiers.
    shift: i64,
    /// Where `:before` or `:after` inserts, counted from the item.
    insertion: Option<usize>,
    /// Where the step ends in the path's text.
    end: usize,
}

#[derive(Clone, Debug)]
enum Target {
    Key(String),
    Index(i64),
    Matching { key: String, value: String },
    End,
}

/// Why a path could not be followed.
pub(super) struct Miss {
    pub fault: Box<Fault>,
    /// Whether all that is wrong is that the last key or index is not there.
    pub only_absent: bool,
}

impl From<Fault> for Miss {
    fn from(fault: Fault) -> Self {
        Self { fault: Box::new(fault), only_absent: false }
    }
}

impl From<Miss> for crate::fault::Faults {
    fn from(miss: Miss) -> Self {
        (*miss.fault).into()
    }
}

type Followed<T> = Result<T, Miss>;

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
        Ok(Self { target, optional: *optional, shift, insertion, end })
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

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// The value at this path. An optional key that is absent gives null.
    pub fn find(&self, document: &Node) -> crate::fault::Result<Node> {
        Ok(self.look_up(document)?)
    }

    pub(super) fn look_up(&self, document: &Node) -> Followed<Node> {
        self.look_up_from(0, document)
    }

    fn look_up_from(&self, depth: usize, node: &Node) -> Followed<Node> {
        let Some(step) = self.steps.get(depth) else { return Ok(node.clone()) };
        match self.child(depth, node, false)? {
            Child::Key(key) => self.look_up_from(depth + 1, node.as_map().and_then(|map| map.get(key)).unwrap_or(node)),
            Child::Item(index) => self.look_up_from(depth + 1, &node.as_list().unwrap_or_default()[index]),
            Child::Absent if matches!(step.target, Target::End) => Err(Fault::new("'-' names no item").into()),
            Child::Absent => self.look_up_from(depth + 1, &self.made_for(depth, node)?),
        }
    }

    /// Puts `value` at this path, making what optional steps lack. New nodes take the value's position.
    pub(super) fn replace(&self, document: &mut Node, value: Node) -> Followed<()> {
        let mut node = document;
        for (depth, step) in self.steps.iter().enumerate() {
            let is_last = depth + 1 == self.steps.len();
            let mut child = self.child(depth, node, is_last)?;
            if let Child::Absent = child {
                let made = self.made_for(depth, &value)?;
                match (&mut node.data, &step.target) {
                    (Data::Map(entries), Target::Key(key)) => {
                        entries.insert(Node::string(key.as_str(), &value.at), made);
                        child = Child::Key(key);
                    }
                    (Data::List(items), _) => {
                        child = Child::Item(items.len());
                        items.push(made);
                    }
                    _ => {}
                }
            } else if let (Child::Item(index), Some(offset), Data::List(items)) =
                (&child, step.insertion, &mut node.data)
            {
                items.insert(index + offset, value);
                return Ok(());
            }
            node = child.within(node);
        }
        *node = value;
        Ok(())
    }

    pub(super) fn remove(&self, document: &mut Node) -> Followed<()> {
        let mut node = document;
        for (depth, step) in self.steps.iter().enumerate() {
            let is_last = depth + 1 == self.steps.len();
            match (self.child(depth, node, false)?, &mut node.data) {
                (Child::Absent, _) if matches!(step.target, Target::End) => {
                    return Err(Fault::new("'-' names no item").help("the last item is -1").into());
                }
                (Child::Absent, _) => {}
                (Child::Key(key), Data::Map(entries)) if is_last => drop(entries.remove(key)),
                (Child::Item(index), Data::List(items)) if is_last => drop(items.remove(index)),
                (child, _) => {
                    node = child.within(node);
                    continue;
                }
            }
            return Ok(());
        }
        Err(Fault::new("the whole document cannot be removed").into())
    }

    /// Where step number `depth` leads from `node`.
    fn child(&self, depth: usize, node: &Node, may_insert: bool) -> Followed<Child<'_>> {
        let step = &self.steps[depth];
        let parent = depth.checked_sub(1).map_or("/", |before| &self.text[..self.steps[before].end]);
        let absent = |fault: Fault| Miss { fault: Box::new(fault), only_absent: step.end == self.text.len() };
        let wrong_type =
            |wanted: &str| Miss::from(Fault::new(format!("'{parent}' is {}, not {wanted}", node.type_name())));
        let items = || node.as_list().ok_or_else(|| wrong_type("a list"));
        let index = match &step.target {
            Target::Key(key) => {
                let entries = node.as_map().ok_or_else(|| wrong_type("a map"))?;
                return match entries.get(key) {
                    Some(_) => Ok(Child::Key(key)),
                    None if step.optional => Ok(Child::Absent),
                    None => Err(absent(
                        Fault::new(format!("'{parent}' has no key '{key}'"))
                            .help(format!("write '{key}?' if it may be absent"))
                            .suggesting(key, entries.iter().map(|(key, _)| key.key_text())),
                    )),
                };
            }
            Target::End => return items().map(|_| Child::Absent),
            Target::Index(index) => *index,
            Target::Matching { key, value } => {
                let values = items()?.iter().map(|item| item.get(key).and_then(Node::as_str));
                let mut matches = (0..).zip(values.clone()).filter(|(_, found)| *found == Some(value));
                match (matches.next(), matches.count()) {
                    (Some((index, _)), 0) => index,
                    (None, _) if step.optional => return Ok(Child::Absent),
                    (None, _) => {
                        // The values of other keys may be secrets.
                        let names = values.flatten().filter(|_| key == "name" || key == "alias");
                        let fault = Fault::new(format!("no item of '{parent}' has {key}={value}"));
                        return Err(fault.suggesting(value, names).into());
                    }
                    (_, more) => {
                        return Err(Fault::new(format!("{} items of '{parent}' have {key}={value}", more + 1)).into());
                    }
                }
            }
        };
        if step.insertion.is_some() && !may_insert {
            return Err(Fault::new("':before' and ':after' belong only on the last step of a replace").into());
        }
        let (index, length) = (index.saturating_add(step.shift), items()?.len() as i64);
        if !(-length..length).contains(&index) {
            return Err(absent(Fault::new(format!("'{parent}' has no item {index}: its length is {length}"))));
        }
        Ok(Child::Item(index.rem_euclid(length) as usize))
    }

    /// What stands in for the absent target of step number `depth`, placed where `like` is.
    fn made_for(&self, depth: usize, like: &Node) -> Followed<Node> {
        let at = &like.at;
        Ok(match (&self.steps[depth].target, self.steps.get(depth + 1).map(|next| &next.target)) {
            (Target::Matching { key, value }, _) => {
                let entry = (Node::string(key.as_str(), at), Node::string(value.as_str(), at));
                Node::map(Mapping::from_iter([entry]), at)
            }
            (_, None) => Node::null(at),
            (_, Some(Target::Key(_))) => Node::map(Mapping::new(), at),
            (_, Some(Target::Matching { .. } | Target::End)) => Node::list(Vec::new(), at),
            (_, Some(Target::Index(_))) => {
                let fault = Fault::new(format!("'{}' is absent", &self.text[..self.steps[depth].end]));
                return Err(fault.help("an index cannot start a list: use '-' or key=value").into());
            }
        })
    }
}

enum Child<'a> {
    Key(&'a str),
    Item(usize),
    /// An optional step that matched nothing, or the end of a list.
    Absent,
}

impl Child<'_> {
    fn within<'n>(&self, parent: &'n mut Node) -> &'n mut Node {
        let child = match (self, &mut parent.data) {
            (Self::Key(key), Data::Map(entries)) => entries.get_mut(key),
            (Self::Item(index), Data::List(items)) => items.get_mut(*index),
            _ => None,
        };
        child.expect("the child was found in this parent")
    }
}
