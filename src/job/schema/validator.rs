//! Validates as a director does: with Ruby's patterns, the extra type `certificate`, and symbols that are not strings.

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, Keyword, ValidationError};
use serde_json::{Value as Json, json};

use super::formats::{Format, is_certificate};
use super::keywords::each_schema;
use super::pattern::{self, Pattern};
use super::short_names::{MESSAGE_KEY, MESSAGE_START};
use crate::yaml::Value;

/// JSON has no symbols, so one travels as a string that starts with this.
const SYMBOL: &str = "\0symbol";

/// Each type's name, and its name in a message.
const TYPES: [(&str, &str); 8] = [
    ("null", "null"),
    ("boolean", "true or false"),
    ("integer", "an integer"),
    ("number", "a number"),
    ("string", "a string"),
    ("array", "a list"),
    ("object", "a map"),
    ("certificate", "a PEM certificate"),
];

#[derive(Debug)]
pub(super) struct Validator {
    compiled: jsonschema::Validator,
    schema: Json,
}

/// What is wrong with one part of a value.
pub(super) struct Violation {
    pub path: Vec<String>,
    /// Goes on from the value's name: "must be a port".
    pub complaint: String,
    /// The values that would do, if there is a list of them.
    pub choices: Vec<String>,
}

impl Validator {
    pub fn new(schema: &Json) -> Result<Self, String> {
        let mut schema = schema.clone();
        // The library checks its own keywords against the standard, so ours go by other names.
        each_schema(&mut schema, &mut |keywords| {
            if let Some(Json::Object(by_pattern)) = keywords.get_mut("patternProperties") {
                let entries = std::mem::take(by_pattern).into_iter();
                *by_pattern = entries.map(|(written, schema)| (pattern::translated(&written), schema)).collect();
            }
            for keyword in ["type", "pattern", "format", "minLength", "maxLength"] {
                let value = keywords.shift_remove(keyword);
                keywords.extend(value.map(|value| (format!("director-{keyword}"), value)));
            }
        });
        let options = jsonschema::options()
            .with_draft(Draft::Draft202012)
            .with_keyword("director-type", |_, value, _| Ok(Box::new(Types::new(value)?)))
            .with_keyword("director-pattern", |_, value, _| {
                Ok(Box::new(TextRule::Pattern(built(value, Pattern::new)?)))
            })
            .with_keyword("director-format", |_, value, _| Ok(Box::new(TextRule::Format(built(value, Format::new)?))))
            .with_keyword("director-minLength", |_, value, _| Ok(Box::new(TextRule::MinLength(length(value)?))))
            .with_keyword("director-maxLength", |_, value, _| Ok(Box::new(TextRule::MaxLength(length(value)?))));
        Ok(Self { compiled: options.build(&schema).map_err(|error| error.to_string())?, schema })
    }

    pub fn check(&self, value: &Value) -> impl Iterator<Item = Violation> {
        let marked = value.map_scalars(&|scalar| match scalar {
            Value::Symbol(name) => format!("{SYMBOL}{name}").into(),
            other => other.clone(),
        });
        self.compiled.iter_errors(&json!(marked)).map(|error| self.violation(&error)).collect::<Vec<_>>().into_iter()
    }

    fn violation(&self, error: &ValidationError) -> Violation {
        let shown = |choice: &Json| {
            choice.as_str().filter(|text| !text.is_empty()).map_or_else(|| choice.to_string(), str::to_owned)
        };
        let choices = match error.kind() {
            ValidationErrorKind::Enum { options } => options.as_array().into_iter().flatten().map(shown).collect(),
            _ => Vec::new(),
        };
        let path =
            error.instance_path().as_str().split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"));
        let complaint =
            if choices.is_empty() { self.complaint(error) } else { format!("must be one of {}", choices.join(", ")) };
        Violation { path: path.collect(), complaint, choices }
    }

    fn complaint(&self, error: &ValidationError) -> String {
        let owner = error.schema_path().as_str().rsplit_once('/').and_then(|(owner, _)| self.schema.pointer(owner));
        let meaning = owner.and_then(|owner| owner.get(MESSAGE_KEY)?.as_str()?.strip_prefix(MESSAGE_START));
        match (meaning, error.kind()) {
            (Some(meaning), _) => format!("must be {meaning}"),
            (_, ValidationErrorKind::Custom { message, .. }) => message.clone(),
            (_, ValidationErrorKind::Enum { options }) => format!("must be one of {options}"),
            (_, ValidationErrorKind::Constant { expected_value }) => format!("must be {expected_value}"),
            (_, ValidationErrorKind::Required { property }) => format!("lacks the key {property}"),
            (
                _,
                ValidationErrorKind::AdditionalProperties { unexpected }
                | ValidationErrorKind::UnevaluatedProperties { unexpected },
            ) => {
                format!("may not have the key '{}'", unexpected.join("' or '"))
            }
            (_, ValidationErrorKind::Not { schema }) if *schema == json!({"director-type": "null"}) => {
                "is required".to_owned()
            }
            (_, ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context }) => {
                let each = context.iter().filter_map(|branch| branch.first()).map(|first| self.complaint(first));
                each.filter(|complaint| complaint != "must be null").collect::<Vec<_>>().join(", or ")
            }
            (_, ValidationErrorKind::PropertyNames { error }) => format!("has a key that {}", self.complaint(error)),
            (_, ValidationErrorKind::AdditionalItems { .. } | ValidationErrorKind::UnevaluatedItems { .. }) => {
                "has too many items".to_owned()
            }
            _ => format!("breaks its schema: {}", error.masked_with("it")).replace("director-", ""),
        }
    }
}

/// The `type` keyword.
struct Types(Vec<(&'static str, &'static str)>);

impl Types {
    fn new(value: &Json) -> Result<Self, ValidationError<'static>> {
        let known = |name: &Json| {
            let unknown = || ValidationError::schema(format!("{name} is not a JSON Schema type"));
            TYPES.into_iter().find(|(known, _)| name == known).ok_or_else(unknown)
        };
        value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
            .iter()
            .map(known)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl<'i> Keyword<'i> for Types {
    fn is_valid(&self, instance: &'i Json) -> bool {
        self.0.iter().any(|(name, _)| match (*name, instance) {
            ("null", Json::Null) | ("boolean", Json::Bool(_)) | ("number", Json::Number(_)) => true,
            ("array", Json::Array(_)) | ("object", Json::Object(_)) => true,
            ("integer", Json::Number(number)) => number.as_f64().is_some_and(|number| number.fract() == 0.0),
            ("string", Json::String(text)) => !text.starts_with(SYMBOL),
            ("certificate", Json::String(text)) => text.is_empty() || is_certificate(text),
            _ => false,
        })
    }

    fn validate(&self, instance: &'i Json) -> Result<(), ValidationError<'i>> {
        let wanted = || self.0.iter().map(|(_, words)| *words).collect::<Vec<_>>().join(" or ");
        if self.is_valid(instance) { Ok(()) } else { Err(ValidationError::custom(format!("must be {}", wanted()))) }
    }
}

/// The keywords that apply only to strings, and so not to symbols.
enum TextRule {
    Pattern(Pattern),
    Format(Format),
    MinLength(usize),
    MaxLength(usize),
}

fn built<T>(value: &Json, build: fn(&str) -> Result<T, String>) -> Result<T, ValidationError<'static>> {
    let text = value.as_str().ok_or_else(|| ValidationError::schema("a pattern or a format must be a string"))?;
    build(text).map_err(ValidationError::schema)
}

fn length(value: &Json) -> Result<usize, ValidationError<'static>> {
    let whole = value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0);
    whole.map(|number| number as usize).ok_or_else(|| ValidationError::schema("a length must be a whole number"))
}

impl TextRule {
    fn complaint(&self, text: &str) -> Option<String> {
        match self {
            Self::Pattern(pattern) => match pattern.matches(text) {
                Ok(true) => None,
                Ok(false) => Some(format!("must match {}", pattern.written)),
                Err(cause) => Some(format!("cannot be tested against {}: {cause}", pattern.written)),
            },
            Self::Format(format) if !format.accepts(text) => Some(format!("must have the format '{}'", format.name)),
            Self::MinLength(least) if text.chars().count() < *least => {
                Some(format!("must have a length of at least {least}"))
            }
            Self::MaxLength(most) if text.chars().count() > *most => {
                Some(format!("must have a length of at most {most}"))
            }
            Self::Format(_) | Self::MinLength(_) | Self::MaxLength(_) => None,
        }
    }
}

impl<'i> Keyword<'i> for TextRule {
    fn is_valid(&self, instance: &'i Json) -> bool {
        self.validate(instance).is_ok()
    }

    fn validate(&self, instance: &'i Json) -> Result<(), ValidationError<'i>> {
        let text = instance.as_str().filter(|text| !text.starts_with(SYMBOL));
        match text.and_then(|text| self.complaint(text)) {
            Some(complaint) => Err(ValidationError::custom(complaint)),
            None => Ok(()),
        }
    }
}
