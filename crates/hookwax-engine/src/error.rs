//! Why an operation was refused. Every message is fit to show to the caller.

use hookwax_core::Invalid;
use hookwax_core::event::Refusal;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error(
        "the key is missing, unknown, expired or revoked; send it as Authorization: Bearer <key>"
    )]
    Unauthenticated,
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    TooLarge(String),
    /// Worth trying again.
    #[error("{0}")]
    Unavailable(String),
    /// Nothing of a batch was stored, because of the events at these indexes.
    #[error("{}", describe_batch(.0))]
    Batch(Vec<(usize, Error)>),
}

impl Error {
    /// The error of a batch of one, as that event's own.
    pub(crate) fn of_one(self) -> Error {
        match self {
            Error::Batch(mut errors) if errors.len() == 1 => errors.remove(0).1,
            other => other,
        }
    }

    /// The HTTP status that stands for it.
    pub fn status(&self) -> u16 {
        match self {
            Error::Invalid(_) => 400,
            Error::Unauthenticated => 401,
            Error::Forbidden(_) => 403,
            Error::NotFound(_) => 404,
            Error::Conflict(_) => 409,
            Error::TooLarge(_) => 413,
            Error::Unavailable(_) => 503,
            Error::Batch(errors) => errors.iter().map(|(_, it)| it.status()).min().unwrap_or(400),
        }
    }
}

fn describe_batch(errors: &[(usize, Error)]) -> String {
    const SPELLED_OUT: usize = 5;
    let (first, rest) = errors.split_at(errors.len().min(SPELLED_OUT));
    let mut parts: Vec<_> =
        first.iter().map(|(index, error)| format!("[{index}] {error}")).collect();
    if !rest.is_empty() {
        let indexes: Vec<_> = rest.iter().map(|(index, _)| index.to_string()).collect();
        parts.push(format!("also [{}]", indexes.join(", ")));
    }
    format!("no event of the batch was stored: {}", parts.join("; "))
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Error {
        match refusal {
            Refusal::Invalid(invalid) => Error::Invalid(invalid),
            Refusal::TooLarge(message) => Error::TooLarge(message),
        }
    }
}

/// The database's own words go to the log: they can name hosts and paths.
impl From<hookwax_store::Error> for Error {
    fn from(error: hookwax_store::Error) -> Error {
        tracing::error!(%error, "the database failed");
        Error::Unavailable(match error {
            hookwax_store::Error::Full => error.to_string(),
            _ => "the database did not answer, so the result is unknown; try again".into(),
        })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(
        "the master key is not the one that this database's secrets were encrypted with; \
         give the right --master-key or, to change keys, give the old one as --previous-master-key"
    )]
    WrongMasterKey,
    #[error("cannot read the database: {0}")]
    Store(#[from] hookwax_store::Error),
    #[error(transparent)]
    Other(#[from] Error),
}
