//! Chooses one AZ for each static IP whose subnet has several, so that every network has as many in each AZ.

use std::collections::HashMap;
use std::sync::Arc;

pub(super) type Az = Option<Arc<str>>;

/// A director tries every combination, which for many addresses on several networks does not end.
const MOST_STEPS_BACK: usize = 1_000_000;

/// `choices` has, for each network, the AZs that each of its addresses can be in. An address takes the AZ that has the
/// fewest of those before it, unless the networks could then not agree.
pub(super) fn choose<'c>(choices: &[Vec<&'c [Az]>]) -> Option<Vec<Vec<&'c Az>>> {
    let addresses: Vec<(usize, &[Az])> =
        choices.iter().enumerate().flat_map(|(network, list)| list.iter().map(move |azs| (network, *azs))).collect();
    let mut counts = Counts::new(choices);
    // For each address that has been reached, the AZs left to try, with the one that it is in last.
    let mut tries: Vec<Vec<&Az>> = Vec::new();
    let mut steps_back = 0;
    while let Some((network, azs)) = addresses.get(tries.len()) {
        tries.push(counts.open_to(*network, azs));
        while tries.last()?.is_empty() {
            tries.pop();
            let given_up = tries.last_mut()?.pop()?;
            counts.remove(addresses[tries.len() - 1].0, given_up);
            steps_back += 1;
        }
        if steps_back > MOST_STEPS_BACK {
            return None;
        }
        counts.add(addresses[tries.len() - 1].0, tries.last()?.last()?);
    }
    let mut chosen = tries.iter().filter_map(|left| left.last().copied());
    Some(choices.iter().map(|list| chosen.by_ref().take(list.len()).collect()).collect())
}

/// How many addresses each network has in each AZ.
struct Counts<'c> {
    chosen: Vec<HashMap<&'c Az, usize>>,
    /// How many each could have at most.
    possible: Vec<HashMap<&'c Az, usize>>,
}

impl<'c> Counts<'c> {
    fn new(choices: &[Vec<&'c [Az]>]) -> Self {
        let mut possible = vec![HashMap::new(); choices.len()];
        for (network, list) in choices.iter().enumerate() {
            for az in list.iter().copied().flatten() {
                *possible[network].entry(az).or_default() += 1;
            }
        }
        Self { chosen: vec![HashMap::new(); choices.len()], possible }
    }

    /// Those of `azs` that can take another address of `network`, the best last. The first network sets the numbers.
    fn open_to(&self, network: usize, azs: &'c [Az]) -> Vec<&'c Az> {
        let count = |counts: &HashMap<&Az, usize>, az: &Az| counts.get(az).copied().unwrap_or_default();
        let room = |az: &Az| match network {
            0 => self.possible.iter().map(|possible| count(possible, az)).min().unwrap_or_default(),
            _ => count(&self.chosen[0], az),
        };
        let mut open: Vec<_> = azs.iter().filter(|az| count(&self.chosen[network], az) < room(az)).collect();
        open.sort_by_key(|az| self.chosen.iter().map(|chosen| count(chosen, az)).sum::<usize>());
        open.reverse();
        open
    }

    fn add(&mut self, network: usize, az: &'c Az) {
        *self.chosen[network].entry(az).or_default() += 1;
    }

    fn remove(&mut self, network: usize, az: &'c Az) {
        self.chosen[network].entry(az).and_modify(|count| *count -= 1);
    }
}
