//! Which text of a document came from variables.

use std::collections::{HashMap, HashSet};

use crate::yaml::Node;

/// It goes by the text and not by its place, which merging and copying lose. A literal that equals a variable's value
/// counts as that value.
#[derive(Clone, Default)]
pub struct FilledTexts {
    whole: HashSet<String>,
    /// For text with placeholders inside, what took their places.
    pieces: HashMap<String, Vec<String>>,
}

impl FilledTexts {
    pub(super) fn add_whole(&mut self, value: &Node) {
        value.each_text(&mut |text| {
            if !self.whole.contains(text) {
                self.whole.insert(text.to_owned());
            }
        });
    }

    pub(super) fn add_pieces(&mut self, text: &str, pieces: Vec<String>) {
        let known = self.pieces.entry(text.to_owned()).or_default();
        if *known != pieces {
            known.extend(pieces);
        }
    }

    pub fn is_whole(&self, text: &str) -> bool {
        self.whole.contains(text)
    }

    pub fn pieces_of(&self, text: &str) -> &[String] {
        self.pieces.get(text).map_or(&[], Vec::as_slice)
    }
}
