//! A document while a run of operations changes it.
//!
//! A list that a path has entered keeps an index of its items, so that `name=web` does not search it again for each
//! operation, and its items stay where they are in memory while others come and go.

use std::collections::{HashMap, HashSet, VecDeque};
use std::mem::take;

use super::pointer::{Child, Matches, Miss, Parent, Pointer, Target, names_no_item};
use super::{Data, Node};
use crate::fault::Fault;

#[derive(Default)]
pub struct Draft {
    /// Without the parts that the other fields have taken out of it.
    node: Node,
    /// The values of a map that paths have entered.
    entered: HashMap<String, Draft>,
    list: Option<Box<List>>,
}

struct List {
    /// Every item that the list has had. An item's place here is its id.
    items: Vec<Item>,
    /// The ids of the present items.
    order: VecDeque<u32>,
    /// For each key that a path has matched by, and each string under it, the ids of the items that have it.
    index: HashMap<String, HashMap<String, HashSet<u32>>>,
    /// Items that may be changing, and are out of the index until the next search.
    unindexed: Vec<u32>,
}

#[derive(Default)]
struct Item {
    draft: Draft,
    /// Where in the order it was last seen.
    last_place: usize,
    is_indexed: bool,
}

impl Draft {
    pub fn new(node: Node) -> Self {
        Self { node, ..Self::default() }
    }

    pub fn finish(mut self) -> Node {
        match (&mut self.node.data, self.list) {
            (Data::List(items), Some(mut list)) => {
                *items = list.order.iter().map(|id| take(&mut list.items[*id as usize].draft).finish()).collect();
            }
            (Data::Map(entries), _) => {
                for (key, draft) in self.entered {
                    if let Some(value) = entries.get_mut(&key) {
                        *value = draft.finish();
                    }
                }
            }
            _ => {}
        }
        self.node
    }

    /// As [`Pointer::find`].
    pub fn find(&mut self, path: &Pointer) -> Result<Node, Miss> {
        let mut draft = self;
        for depth in 0..path.steps.len() {
            draft = match path.child(depth, draft, false)? {
                Child::Absent => return path.find_past_absent(depth, &draft.node.at),
                child => draft.enter(child),
            };
        }
        *draft = Self::new(take(draft).finish());
        Ok(draft.node.clone())
    }

    /// Puts `value` at `path`, making what optional steps lack. New nodes take the value's position.
    pub fn replace(&mut self, path: &Pointer, value: Node) -> Result<(), Miss> {
        let mut draft = self;
        for (depth, step) in path.steps.iter().enumerate() {
            let is_last = depth + 1 == path.steps.len();
            let child = match (path.child(depth, draft, is_last)?, &step.target) {
                (Child::Absent, Target::Key(key)) => {
                    if let Data::Map(entries) = &mut draft.node.data {
                        entries.insert(Node::string(key.as_str(), &value.at), path.made_for(depth, &value.at)?);
                    }
                    Child::Key(key)
                }
                (Child::Absent, _) => {
                    let end = draft.length();
                    draft.list().insert(end, path.made_for(depth, &value.at)?);
                    Child::Item(end)
                }
                (Child::Item(place), _) => match step.insertion {
                    Some(offset) => {
                        draft.list().insert(place + offset, Node::default());
                        Child::Item(place + offset)
                    }
                    None => Child::Item(place),
                },
                (key, _) => key,
            };
            draft = draft.enter(child);
        }
        *draft = Self::new(value);
        Ok(())
    }

    pub fn remove(&mut self, path: &Pointer) -> Result<(), Miss> {
        let mut draft = self;
        for (depth, step) in path.steps.iter().enumerate() {
            let is_last = depth + 1 == path.steps.len();
            match path.child(depth, draft, false)? {
                Child::Absent if matches!(step.target, Target::End) => return Err(names_no_item().into()),
                Child::Absent => {}
                Child::Key(key) if is_last => {
                    draft.entered.remove(key);
                    if let Data::Map(entries) = &mut draft.node.data {
                        entries.swap_remove(key);
                    }
                }
                Child::Item(place) if is_last => draft.list().remove(place),
                child => {
                    draft = draft.enter(child);
                    continue;
                }
            }
            return Ok(());
        }
        Err(Fault::new("the whole document cannot be removed").into())
    }

    fn enter(&mut self, child: Child) -> &mut Self {
        match child {
            Child::Key(key) => self.entered.entry(key.to_owned()).or_insert_with(|| match &mut self.node.data {
                Data::Map(entries) => Self::new(entries.get_mut(key).map(take).unwrap_or_default()),
                _ => Self::default(),
            }),
            Child::Item(place) => self.list().enter(place),
            Child::Absent => self,
        }
    }

    fn list(&mut self) -> &mut List {
        self.list.get_or_insert_with(|| {
            let nodes = if let Data::List(nodes) = &mut self.node.data { take(nodes) } else { Vec::new() };
            let item = |(last_place, node)| Item { draft: Self::new(node), last_place, is_indexed: true };
            Box::new(List {
                order: (0..nodes.len() as u32).collect(),
                items: nodes.into_iter().enumerate().map(item).collect(),
                index: HashMap::new(),
                unindexed: Vec::new(),
            })
        })
    }

    /// The string under `key`, if this is a map.
    fn field(&self, key: &str) -> Option<&str> {
        self.entered.get(key).map(|value| &value.node).or_else(|| self.node.get(key))?.as_str()
    }
}

impl Parent for Draft {
    fn node(&self) -> &Node {
        &self.node
    }

    fn length(&self) -> usize {
        self.list.as_ref().map_or_else(|| (&self.node).length(), |list| list.order.len())
    }

    fn matches(&mut self, key: &str, value: &str) -> Matches {
        self.list().matches(key, value)
    }

    fn fields(&self, key: &str) -> impl Iterator<Item = &str> {
        let items = self.list.iter().flat_map(|list| list.order.iter().map(|id| &list.items[*id as usize]));
        items.filter_map(move |item| item.draft.field(key))
    }
}

impl List {
    fn insert(&mut self, place: usize, node: Node) {
        let id = self.items.len() as u32;
        self.items.push(Item { draft: Draft::new(node), last_place: place, is_indexed: false });
        self.order.insert(place, id);
        self.unindexed.push(id);
    }

    fn remove(&mut self, place: usize) {
        // What is left has no fields, so it never returns to the index.
        *self.enter(place) = Draft::default();
        self.order.remove(place);
    }

    fn enter(&mut self, place: usize) -> &mut Draft {
        let id = self.order[place];
        let item = &mut self.items[id as usize];
        if take(&mut item.is_indexed) {
            self.unindexed.push(id);
            for (key, by_value) in &mut self.index {
                if let Some(ids) = item.draft.field(key).and_then(|value| by_value.get_mut(value)) {
                    ids.remove(&id);
                }
            }
        }
        &mut item.draft
    }

    fn matches(&mut self, key: &str, value: &str) -> Matches {
        let add = |by_value: &mut HashMap<String, HashSet<u32>>, key: &str, id: u32, item: &Item| {
            if let Some(value) = item.draft.field(key) {
                by_value.entry(value.to_owned()).or_default().insert(id);
            }
        };
        for id in self.unindexed.drain(..) {
            let item = &mut self.items[id as usize];
            item.is_indexed = true;
            self.index.iter_mut().for_each(|(key, by_value)| add(by_value, key, id, item));
        }
        let by_value = self.index.entry(key.to_owned()).or_insert_with(|| {
            let mut by_value = HashMap::new();
            self.order.iter().for_each(|id| add(&mut by_value, key, *id, &self.items[*id as usize]));
            by_value
        });
        let Some(ids) = by_value.get(value) else { return Matches::None };
        match (ids.len(), ids.iter().next().copied()) {
            (_, None) => Matches::None,
            (1, Some(id)) => Matches::One(self.place_of(id)),
            (count, _) => Matches::Several(count),
        }
    }

    fn place_of(&mut self, id: u32) -> usize {
        let last_place = &mut self.items[id as usize].last_place;
        if self.order.get(*last_place) != Some(&id) {
            // `contains` compares many ids at a time, which `position` does not.
            let (front, back) = self.order.as_slices();
            let runs = front.chunks(256).chain(back.chunks(256));
            let start: usize = runs.take_while(|run| !run.contains(&id)).map(<[u32]>::len).sum();
            *last_place = start + self.order.range(start..).take_while(|other| **other != id).count();
        }
        *last_place
    }
}
