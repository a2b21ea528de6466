//! JSON Schemas for the `data` of event types.

use std::collections::HashMap;

use jsonschema::Validator;
use serde_json::Value;

use crate::{BuildError, Event, Refusal, refusal::brief};

pub struct Schemas(HashMap<String, Validator>);

impl Schemas {
    pub fn compile(schemas: Vec<(String, Value)>) -> Result<Self, BuildError> {
        let compile = |(event_type, schema)| match jsonschema::validator_for(&schema) {
            Ok(validator) => Ok((event_type, validator)),
            Err(error) => Err(BuildError::Schema {
                event_type,
                cause: format!("at #{}, {error}", error.instance_path()),
            }),
        };
        schemas.into_iter().map(compile).collect::<Result<_, _>>().map(Self)
    }

    pub fn check(&self, event: &Event) -> Result<(), Refusal> {
        let Some(validator) = self.0.get(event.event_type()) else { return Ok(()) };
        let data: Value = event.data().map_err(|error| Refusal::Schema(brief(error)))?;
        // Masked, because the message is logged and the payload's values must not be.
        validator.validate(&data).map_err(|error| {
            Refusal::Schema(brief(format_args!(
                "data{}: {}",
                error.instance_path(),
                error.masked()
            )))
        })
    }
}
