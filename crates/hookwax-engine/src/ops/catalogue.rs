//! The catalogue of event types.

use hookwax_core::access::Permission;
use hookwax_core::endpoint::Settings;
use hookwax_core::event::{EventType, Schema, check_data, check_type};
use hookwax_core::{EndpointId, excerpt, require};
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Caller, Page, Paging};
use crate::{Engine, Error, Result};

const MAX_DESCRIPTION: usize = 4000;
const MAX_JSON: usize = 256 * 1024;

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EventTypeInput {
    pub description: Option<String>,
    /// Data for the partner guide and for test events. It must fit the schema.
    #[schema(value_type = Option<Value>)]
    pub example: Option<Box<RawValue>>,
    /// A JSON Schema. An event whose `data` does not fit it is refused.
    #[schema(value_type = Option<Value>)]
    pub schema: Option<Box<RawValue>>,
}

fn not_found(name: &str) -> Error {
    Error::NotFound(format!("the catalogue has no event type {}", excerpt(name, 255)))
}

impl Engine {
    /// By name. Partners can read it too: it is their documentation.
    pub async fn event_types(&self, caller: &Caller, paging: &Paging) -> Result<Page<EventType>> {
        self.authorize(caller, Permission::Read).await?;
        let registry = self.config.read();
        let types = registry.types.iter().filter(|&(name, _)| Some(name) > paging.after.as_ref());
        Ok(paging.page(types, |(name, _)| *name, |(_, entry)| entry.catalogued.clone())?)
    }

    pub async fn event_type(&self, caller: &Caller, name: &str) -> Result<EventType> {
        self.authorize(caller, Permission::Read).await?;
        self.config
            .read()
            .types
            .get(name)
            .map(|entry| entry.catalogued.clone())
            .ok_or_else(|| not_found(name))
    }

    /// What a partner's guide is made from: the endpoint's settings and the types that it gets.
    pub async fn guide_facts(
        &self,
        caller: &Caller,
        id: EndpointId,
    ) -> Result<(Settings, Vec<EventType>)> {
        self.authorize(caller, Permission::Read).await?;
        let registry = self.config.read();
        let endpoint = caller.endpoint(&registry, id)?;
        let types = registry.types.iter().filter(|(name, _)| endpoint.wants(name));
        Ok((endpoint.settings.clone(), types.map(|(_, it)| it.catalogued.clone()).collect()))
    }

    /// Creates the type, or replaces it whole.
    pub async fn put_event_type(
        &self,
        caller: &Caller,
        name: &str,
        input: EventTypeInput,
    ) -> Result<EventType> {
        self.authorize(caller, Permission::ManageServer).await?;
        let EventTypeInput { description, example, schema } = input;
        check_type("name", name)?;
        let short = description.as_ref().is_none_or(|text| text.len() <= MAX_DESCRIPTION);
        require(short, "description", "must be at most 4,000 bytes")?;
        for (field, json) in [("example", &example), ("schema", &schema)] {
            require(
                json.as_ref().is_none_or(|it| it.get().len() <= MAX_JSON),
                field,
                "must be at most 256 KiB",
            )?;
        }
        let compiled = schema.as_deref().map(Schema::compile).transpose()?;
        if let Some(example) = &example {
            check_data(example, MAX_JSON)?;
            compiled.iter().try_for_each(|schema| schema.check("example", example))?;
        }
        let catalogued = EventType {
            name: name.to_owned(),
            description,
            example,
            schema,
            updated_at: self.now(),
        };
        self.change_config(|_, change| {
            change.event_type(name, Some(&catalogued));
            change.audit(caller.did(self.now(), "event_type.put", name, ""));
            Ok(catalogued.clone())
        })
        .await
    }

    pub async fn delete_event_type(&self, caller: &Caller, name: &str) -> Result<()> {
        self.authorize(caller, Permission::ManageServer).await?;
        self.change_config(|registry, change| {
            registry.types.get(name).ok_or_else(|| not_found(name))?;
            change.event_type(name, None);
            change.audit(caller.did(self.now(), "event_type.delete", name, ""));
            Ok(())
        })
        .await
    }
}
