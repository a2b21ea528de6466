//! Arguments with their SQL types, so that a statement needs no round trip to be prepared.

use std::borrow::Cow;

use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

pub type Answer = Result<Vec<Row>, tokio_postgres::Error>;

/// A Rust type's counterpart in SQL.
pub trait Typed {
    const ONE: Type;
    const MANY: Type;
    type Sent: ToSql + Send + Sync;
    fn sent(self) -> Self::Sent;
}

macro_rules! typed {
    ($($rust:ty => $one:ident $many:ident,)+) => {
        $(impl Typed for $rust {
            const ONE: Type = Type::$one;
            const MANY: Type = Type::$many;
            type Sent = Self;
            fn sent(self) -> Self {
                self
            }
        })+
    };
}

typed! {
    bool => BOOL BOOL_ARRAY,
    i16 => INT2 INT2_ARRAY,
    i32 => INT4 INT4_ARRAY,
    i64 => INT8 INT8_ARRAY,
    &[u8] => BYTEA BYTEA_ARRAY,
}

impl<'a> Typed for &'a str {
    const ONE: Type = Type::TEXT;
    const MANY: Type = Type::TEXT_ARRAY;
    type Sent = Cow<'a, str>;

    /// PostgreSQL's text cannot hold NUL, and one in an error's text must not fail a whole commit.
    fn sent(self) -> Cow<'a, str> {
        if self.contains('\0') { self.replace('\0', "\u{fffd}").into() } else { self.into() }
    }
}

impl<T: Typed> Typed for Option<T> {
    const ONE: Type = T::ONE;
    const MANY: Type = T::MANY;
    type Sent = Option<T::Sent>;
    fn sent(self) -> Self::Sent {
        self.map(T::sent)
    }
}

/// A statement's arguments, in order.
#[derive(Default)]
pub struct Args<'a>(Vec<(Box<dyn ToSql + Send + Sync + 'a>, Type)>);

pub fn args<'a>() -> Args<'a> {
    Args::default()
}

impl<'a> Args<'a> {
    pub fn one<T: Typed + 'a>(mut self, value: T) -> Self {
        self.bind(value);
        self
    }

    /// An array of one field of each item.
    pub fn each<I, T: Typed + 'a>(
        mut self,
        items: impl IntoIterator<Item = I>,
        field: impl FnMut(I) -> T,
    ) -> Self {
        self.bind_all(items.into_iter().map(field));
        self
    }

    /// Adds a value, and answers with its placeholder.
    pub fn bind<T: Typed + 'a>(&mut self, value: T) -> String {
        self.0.push((Box::new(value.sent()), T::ONE));
        format!("${}", self.0.len())
    }

    pub fn bind_all<T: Typed + 'a>(&mut self, values: impl Iterator<Item = T>) -> String {
        self.0.push((Box::new(values.map(T::sent).collect::<Vec<_>>()), T::MANY));
        format!("${}", self.0.len())
    }

    pub fn placeholders(&self) -> String {
        (1..=self.0.len()).map(|place| format!("${place}")).collect::<Vec<_>>().join(",")
    }

    pub async fn query(&self, client: &Client, sql: &str) -> Answer {
        let typed = self.0.iter().map(|(value, kind)| (&**value as _, kind.clone()));
        client.query_typed(sql, &typed.collect::<Vec<_>>()).await
    }
}
