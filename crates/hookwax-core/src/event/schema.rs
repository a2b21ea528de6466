//! The catalogue of event types, and the schemas that intake enforces.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Invalid, Time, excerpt};

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct EventType {
    pub name: String,
    pub description: Option<String>,
    /// Data for the partner guide and for test events.
    #[schema(value_type = Option<Value>)]
    pub example: Option<Box<RawValue>>,
    /// A JSON Schema that `data` must fit.
    #[schema(value_type = Option<Value>)]
    pub schema: Option<Box<RawValue>>,
    pub updated_at: Time,
}

#[derive(Debug)]
pub struct Schema(jsonschema::Validator);

impl Schema {
    /// References to other documents are refused, and patterns run in linear time.
    pub fn compile(schema: &RawValue) -> Result<Schema, Invalid> {
        let bad = |cause: String| Invalid::field("schema", excerpt(&cause, 300));
        let schema = serde_json::from_str(schema.get()).map_err(|error| bad(error.to_string()))?;
        jsonschema::options()
            .offline()
            .with_pattern_options(jsonschema::PatternOptions::regex())
            .should_validate_formats(true)
            .build(&schema)
            .map(Schema)
            .map_err(|error| bad(error.to_string()))
    }

    /// The error gives the path of the bad field under `field`, and never its value.
    pub fn check(&self, field: &str, data: &RawValue) -> Result<(), Invalid> {
        let data =
            serde_json::from_str(data.get()).map_err(|error| Invalid::field(field, error))?;
        self.0.validate(&data).map_err(|error| {
            let path = excerpt(error.instance_path().as_str(), 200);
            let cause = excerpt(&error.masked().to_string(), 300);
            Invalid::field(
                format_args!("{field}{path}"),
                format_args!("{cause} (by the type's schema)"),
            )
        })
    }
}
