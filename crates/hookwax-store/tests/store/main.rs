//! One suite that every store passes, and the tests of what is particular to each.

/// Makes a test for each store out of each of these `async fn(&dyn Store)`.
macro_rules! on_every_store {
    ($($test:ident),+ $(,)?) => {
        on_every_store!(@ sqlite: $($test)+);
        on_every_store!(shared: $($test),+);
    };
    (shared: $($test:ident),+ $(,)?) => {
        on_every_store!(@ memory: $($test)+);
        on_every_store!(@ postgres: $($test)+);
    };
    (@ $backend:ident: $($test:ident)+) => {
        mod $backend {
            $(#[tokio::test]
            async fn $test() {
                let (store, _place) = crate::$backend::fresh().await;
                super::$test(&store).await;
                hookwax_store::Store::close(&store).await;
            })+
        }
    };
}

mod memory;
mod postgres;
mod sqlite;
mod suite;
mod support;
