//! The output of `credhub export` as a vars file.
//!
//! It names a credential `/DIRECTOR/DEPLOYMENT/NAME`, where a manifest says `NAME`. So an export gives its values only
//! when a document asks for them, by which time the deployment is known.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::unknown;
use super::variables::Variables;
use crate::fault::{Fault, Faults, Kind, Position, Result};
use crate::yaml::{Data, Node, placeholders};

#[derive(Clone)]
pub(super) struct Export {
    file: Position,
    /// By absolute name.
    credentials: Arc<HashMap<String, Node>>,
    /// The variables that a stronger source gives.
    pub overridden: HashSet<String>,
}

impl Export {
    /// None if `document` is an ordinary vars file.
    pub fn read(document: &Node) -> Option<Result<Self>> {
        // With `--output-json`, the keys have capitals.
        let [list, name, kind, value] = match document.get("Credentials") {
            Some(_) => ["Credentials", "Name", "Type", "Value"],
            None => ["credentials", "name", "type", "value"],
        };
        let items = document.get(list)?.as_list()?;
        let is_credential = |item: &Node| {
            item.get(kind).is_some() && item.get(name).and_then(Node::text).is_some_and(|name| name.starts_with('/'))
        };
        if document.as_map()?.len() > 1 || !items.iter().any(is_credential) {
            return None;
        }
        let credentials = Faults::gather(items.iter().map(|item| {
            let name = absolute(item.text_at(name, "a credential")?);
            let no_value = || Fault::new(format!("credential '{name}' has no '{value}'")).at(&item.at);
            Ok((name.clone(), item.get(value).ok_or_else(no_value)?.clone()))
        }));
        Some(credentials.map(|credentials| Self {
            file: Position::file(&*document.at.file),
            credentials: Arc::new(credentials.into_iter().collect()),
            overridden: HashSet::new(),
        }))
    }
}

fn absolute(name: &str) -> String {
    format!("/{}", name.trim_start_matches('/'))
}

impl Variables {
    /// Gives the variables that `document` and `declarations` mention the values that exports have for them.
    pub(super) fn take_from_exports(
        &mut self,
        document: &Node,
        declarations: &[Node],
        makes_stand_ins: bool,
        faults: &mut Faults,
    ) {
        if self.exports.is_empty() {
            return;
        }
        let mut names = BTreeSet::new();
        add_mentioned(document, &mut names);
        for declaration in declarations {
            let authority = declaration.get("options").and_then(|options| options.get("ca"));
            names.extend([declaration.get("name"), authority].into_iter().flatten().filter_map(Node::text));
            add_mentioned(declaration, &mut names);
        }
        // An earlier document may have had it renewed.
        names.retain(|name| !self.exported.contains(*name));
        let folder = faults.keep(self.folder_of(&names)).flatten();
        for name in names {
            let full_name = match &folder {
                _ if name.starts_with('/') => name.to_owned(),
                Some(folder) => format!("{folder}/{name}"),
                None => continue,
            };
            let mut in_force = self.exports.iter().rev().filter(|export| !export.overridden.contains(name));
            if let Some(value) = in_force.find_map(|export| export.credentials.get(&full_name)) {
                let value = self.with_authority(value.clone(), &full_name, makes_stand_ins, faults);
                self.given.insert(name.to_owned(), value);
                self.exported.insert(name.to_owned());
            }
        }
        if folder.is_none() {
            faults.extend(self.of_another_deployment(declarations));
        }
    }

    /// `/DIRECTOR/DEPLOYMENT`, if the exports have any of `names` there.
    fn folder_of(&self, names: &BTreeSet<&str>) -> Result<Option<String>> {
        let Some(deployment) = &self.deployment else { return Ok(None) };
        let mut directors = BTreeSet::new();
        for full_name in self.exports.iter().flat_map(|export| export.credentials.keys()) {
            if let ["", director, owner, name] = full_name.splitn(4, '/').collect::<Vec<_>>()[..]
                && owner == deployment
                && names.contains(name)
                && self.director.as_ref().is_none_or(|chosen| chosen == director)
            {
                directors.insert(director);
            }
        }
        if directors.len() > 1 {
            let directors = Vec::from_iter(directors).join(", ");
            let fault = Fault::new(format!("several directors have credentials of '{deployment}': {directors}"));
            return Err(fault.at(&self.exports[0].file).kind(Kind::SeveralDirectors).into());
        }
        Ok(directors.first().map(|director| format!("/{director}/{deployment}")))
    }

    /// Without this warning, stand-ins would pass for the values that the user meant to give.
    fn of_another_deployment(&self, declarations: &[Node]) -> Option<Fault> {
        let mut declared = declarations.iter().filter_map(|declaration| declaration.get("name")?.text());
        declared.find(|name| !name.starts_with('/') && self.get(name).is_none())?;
        let (director, deployment) = (self.director.as_deref().unwrap_or("DIRECTOR"), self.deployment.as_ref()?);
        let message = format!("the export has none of the variables of '{deployment}'");
        let note = format!("their names would start with /{director}/{deployment}/");
        Some(Fault::warning(message).at(&self.exports[0].file).note(note))
    }

    /// An export has `ca_name` where a director gets `ca`, if another credential signed the certificate.
    fn with_authority(&self, mut value: Node, name: &str, makes_stand_ins: bool, faults: &mut Faults) -> Node {
        let is_certificate = value.get("certificate").is_some() && value.get("ca").is_none();
        let Data::Map(fields) = &mut value.data else { return value };
        let Some(signer) = fields.get("ca_name").filter(|_| is_certificate).cloned() else { return value };
        fields.remove("ca_name");
        let signer_name = absolute(signer.key_text());
        let exported = self.exports.iter().rev().find_map(|export| export.credentials.get(&signer_name));
        let mut certificate = exported.and_then(|signer| signer.get("certificate")).cloned();
        if certificate.is_none() {
            let outcome = if makes_stand_ins { "its 'ca' is a stand-in" } else { "it has no 'ca'" };
            let fault =
                Fault::warning(format!("the export lacks '{signer_name}', which signed '{name}', so {outcome}"));
            faults.push(fault.at(&signer.at).help("export that too, and give both files"));
            if makes_stand_ins {
                let made_up = faults.keep(unknown::of_type(&signer_name, "certificate", true, &signer.at));
                certificate = made_up.and_then(|signer| signer.get("certificate").cloned());
            }
        }
        if let Some(certificate) = certificate {
            fields.insert(Node::string("ca", &signer.at), certificate);
        }
        value
    }
}

/// Adds the variable of each placeholder.
fn add_mentioned<'n>(node: &'n Node, names: &mut BTreeSet<&'n str>) {
    node.each_text(&mut |text| {
        names.extend(placeholders(text).filter_map(|placeholder| placeholder.reference.split('.').next()));
    });
}
