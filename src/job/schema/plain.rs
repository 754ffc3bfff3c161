//! Passes a value that a schema of everyday keywords plainly accepts.
//!
//! The library compiles the standard's own schema before any other, which takes a sixth of a local render. So it is asked
//! only about what is not passed here, and it alone refuses. A property test holds this to its verdicts.

use std::collections::HashSet;

use serde_json::{Map as Keywords, Value as Json};

use super::pattern::Pattern;
use super::short_names::MESSAGE_KEY;
use super::validator::Types;
use crate::yaml::Value;

/// A schema that is surely valid. A value must keep all of its rules.
#[derive(Debug)]
pub(super) struct PlainSchema(Vec<Rule>);

#[derive(Debug)]
enum Rule {
    Nothing,
    Type(Types),
    OneOfTexts(Vec<String>),
    Pattern(Pattern),
    Minimum(i64),
    Maximum(i64),
    Items(PlainSchema),
    Required(Vec<String>),
    Property(String, PlainSchema),
    /// For all keys but these.
    OtherProperties(Vec<String>, PlainSchema),
    PropertyNames(PlainSchema),
    AllOf(Vec<PlainSchema>),
    AnyOf(Vec<PlainSchema>),
}

impl PlainSchema {
    pub fn of(schema: &Json) -> Option<Self> {
        match schema {
            Json::Bool(true) => Some(Self(Vec::new())),
            Json::Bool(false) => Some(Self(vec![Rule::Nothing])),
            Json::Object(keywords) => rules(keywords).map(Self),
            _ => None,
        }
    }

    pub fn surely_accepts(&self, value: &Value) -> bool {
        self.0.iter().all(|rule| rule.surely_accepts(value))
    }
}

fn rules(keywords: &Keywords<String, Json>) -> Option<Vec<Rule>> {
    let mut rules = Vec::new();
    for (keyword, setting) in keywords {
        rules.push(match keyword.as_str() {
            MESSAGE_KEY => continue,
            "type" => Rule::Type(Types::new(setting).ok()?),
            "enum" => Rule::OneOfTexts(distinct_texts(setting)?),
            "pattern" => Rule::Pattern(Pattern::new(setting.as_str()?).ok()?),
            "minimum" => Rule::Minimum(setting.as_i64()?),
            "maximum" => Rule::Maximum(setting.as_i64()?),
            "items" => Rule::Items(PlainSchema::of(setting)?),
            "required" => Rule::Required(distinct_texts(setting)?),
            "properties" => {
                for (key, schema) in setting.as_object()? {
                    rules.push(Rule::Property(key.clone(), PlainSchema::of(schema)?));
                }
                continue;
            }
            "additionalProperties" => {
                let named = keywords.get("properties").and_then(Json::as_object).into_iter().flat_map(Keywords::keys);
                Rule::OtherProperties(named.cloned().collect(), PlainSchema::of(setting)?)
            }
            "propertyNames" => Rule::PropertyNames(PlainSchema::of(setting)?),
            "allOf" => Rule::AllOf(schemas(setting)?),
            "anyOf" => Rule::AnyOf(schemas(setting)?),
            _ => return None,
        });
    }
    Some(rules)
}

fn schemas(list: &Json) -> Option<Vec<PlainSchema>> {
    list.as_array().filter(|schemas| !schemas.is_empty())?.iter().map(PlainSchema::of).collect()
}

fn distinct_texts(list: &Json) -> Option<Vec<String>> {
    let mut seen = HashSet::new();
    let texts = list.as_array()?.iter().map(|item| item.as_str().filter(|text| seen.insert(*text)));
    texts.map(|text| text.map(str::to_owned)).collect()
}

impl Rule {
    fn surely_accepts(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Nothing, _) | (_, Value::Symbol(_) | Value::Float(_)) => false,
            (Self::Type(types), _) => types.surely_include(value),
            (Self::OneOfTexts(texts), _) => texts.iter().any(|text| value.as_str() == Some(text)),
            (Self::Pattern(pattern), Value::Text(text)) => pattern.matches(text) == Ok(true),
            (Self::Minimum(least), Value::Int(number)) => *number >= i128::from(*least),
            (Self::Maximum(most), Value::Int(number)) => *number <= i128::from(*most),
            (Self::Items(schema), Value::List(items)) => items.iter().all(|item| schema.surely_accepts(item)),
            (Self::Required(keys), Value::Map(entries)) => keys.iter().all(|key| entries.contains_key(key.as_str())),
            (Self::Property(key, schema), Value::Map(entries)) => {
                entries.get(key.as_str()).is_none_or(|item| schema.surely_accepts(item))
            }
            (Self::OtherProperties(named, schema), Value::Map(entries)) => entries
                .iter()
                .all(|(key, item)| named.iter().any(|name| **name == **key) || schema.surely_accepts(item)),
            (Self::PropertyNames(schema), Value::Map(entries)) => {
                entries.keys().all(|key| schema.surely_accepts(&Value::Text(key.clone())))
            }
            (Self::AllOf(schemas), _) => schemas.iter().all(|schema| schema.surely_accepts(value)),
            (Self::AnyOf(options), _) => options.iter().any(|option| option.surely_accepts(value)),
            // Each of the rest is about another type.
            _ => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::strategy::ValueTree;
    use proptest::test_runner::TestRunner;
    use serde_json::json;

    use super::super::validator::Validator;
    use super::*;

    fn schema() -> impl Strategy<Value = Json> {
        let flat = json!([
            ["type", "string"],
            ["type", ["integer", "null"]],
            ["type", "number"],
            ["type", "boolean"],
            ["type", "object"],
            ["type", "array"],
            ["type", "certificate"],
            ["type", "text"],
            ["enum", ["a", "b"]],
            ["enum", [1]],
            ["enum", []],
            ["pattern", "^a"],
            ["pattern", "("],
            ["minimum", 1],
            ["maximum", 1],
            ["minimum", "1"],
            ["required", ["a"]],
            ["required", ["a", "a"]],
            ["minLength", 2],
            ["anyOf", []],
            ["items", false],
            ["additionalProperties", false],
        ]);
        let flat = select(flat.as_array().unwrap().clone());
        let object = |pairs: Vec<Json>| -> Json {
            pairs.iter().map(|pair| (pair[0].as_str().unwrap(), pair[1].clone())).collect()
        };
        prop::collection::vec(flat.clone(), 0..3).prop_map(object).prop_recursive(2, 8, 3, move |inner| {
            let holders = select(vec!["items", "additionalProperties", "propertyNames"]);
            let pair = prop_oneof![
                flat.clone(),
                (holders, inner.clone()).prop_map(|(keyword, schema)| json!([keyword, schema])),
                inner.clone().prop_map(|schema| json!(["properties", {"a": schema}])),
                (select(vec!["anyOf", "allOf"]), inner.clone(), inner)
                    .prop_map(|(keyword, first, second)| json!([keyword, [first, second]])),
            ];
            prop::collection::vec(pair, 1..3).prop_map(object)
        })
    }

    #[test]
    fn the_library_accepts_all_that_is_passed() {
        let scalars = json!([null, true, 0, 1, 2, 1.0, 0.5, "", "a", "ba"]);
        let mut values: Vec<_> = scalars.as_array().unwrap().iter().map(Value::from).collect();
        values.push(Value::Symbol("a".into()));
        let wrapped =
            |item: Value| [Value::list([item.clone()]), Value::map([("a", item.clone())]), Value::map([("c", item)])];
        values.extend(values.clone().into_iter().flat_map(wrapped).chain([Value::list([])]));
        let (mut runner, schemas, mut passed) = (TestRunner::deterministic(), schema(), 0);
        for _ in 0..1500 {
            let schema = schemas.new_tree(&mut runner).unwrap().current();
            let Some(plain) = PlainSchema::of(&schema) else { continue };
            let library = Validator::new(&schema).unwrap_or_else(|cause| panic!("{schema}: {cause}"));
            for value in values.iter().filter(|value| plain.surely_accepts(value)) {
                assert_eq!(library.check(value).count(), 0, "{schema} passed {value:?}");
                passed += 1;
            }
        }
        assert!(passed > 5000, "only {passed} passed");
    }
}
