//! Configuration: endpoints, keys and the like, as documents that every node keeps in memory.

use hookwax_core::Time;

use super::AlertNote;

#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// With `id`, its name. The store gives neither a meaning.
    pub kind: String,
    pub id: String,
    /// Text without NUL, kept exactly. `None` once deleted.
    pub json: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct ConfigChanges {
    /// Read in the same snapshot as `documents`. 0 in a new database.
    pub version: u64,
    pub documents: Vec<Document>,
}

#[derive(Clone, Debug, Default)]
pub struct ConfigUpdate {
    pub expected_version: u64,
    /// Each replaces the one of its name. The names differ.
    pub documents: Vec<Document>,
    pub audit: Vec<AuditEntry>,
    pub alerts: Vec<AlertNote>,
}

/// Who did what. Retention never removes these.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AuditEntry {
    pub at: Time,
    pub actor: String,
    pub action: String,
    pub target: String,
    pub detail: String,
}
