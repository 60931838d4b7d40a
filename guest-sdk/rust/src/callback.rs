//! Callbacks as values: a name that outlives the process, and typed state.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Context, Failure, Page, Result};

/// The kind of a `#[step]` callback, which runs with no fetch. The other kinds are [`Page`] and [`Failure`].
pub struct Step;

/// A kind of callback, as the description names it.
pub trait Kind {
    const NAME: &str;
}

impl Kind for Page {
    const NAME: &str = "page";
}

impl Kind for Step {
    const NAME: &str = "step";
}

impl Kind for Failure {
    const NAME: &str = "failure";
}

/// What `Self::name` is in a `#[spider]` block: a callback of kind `K` that takes state `S`.
pub struct Callback<K, S> {
    pub(crate) name: &'static str,
    types: PhantomData<fn(K, S)>,
}

impl<K, S> Clone for Callback<K, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, S> Copy for Callback<K, S> {}

impl<K, S: Serialize> Callback<K, S> {
    /// Gives the callback the state that it will be called with.
    pub fn with(self, state: S) -> Call<K> {
        self.call(Some(serde_json::to_value(state)))
    }
}

impl<K, S> Callback<K, S> {
    fn call(self, state: Option<serde_json::Result<Value>>) -> Call<K> {
        Call { name: self.name, state, kind: PhantomData }
    }
}

/// A callback together with its state.
pub struct Call<K> {
    pub(crate) name: &'static str,
    pub(crate) state: Option<serde_json::Result<Value>>,
    kind: PhantomData<fn(K)>,
}

/// A callback that has all the state that it needs.
#[diagnostic::on_unimplemented(
    message = "this is not a `{K}` callback that is ready to be queued",
    note = "a page callback is `fn name(&self, page: &Page) -> Result<()>` in the #[spider] block",
    note = "a step callback is marked #[step], and is queued with `step`",
    note = "a callback that takes state is passed as `Self::name.with(state)`"
)]
pub trait IntoCall<K> {
    fn into_call(self) -> Call<K>;
}

impl<K> IntoCall<K> for Call<K> {
    fn into_call(self) -> Self {
        self
    }
}

impl<K> IntoCall<K> for Callback<K, ()> {
    fn into_call(self) -> Call<K> {
        self.call(None)
    }
}

impl<K, S> IntoCall<K> for Callback<K, Option<S>> {
    fn into_call(self) -> Call<K> {
        self.call(None)
    }
}

pub const fn callback<K, S>(name: &'static str) -> Callback<K, S> {
    Callback { name, types: PhantomData }
}

pub fn state<S: DeserializeOwned>(json: &str) -> Result<S> {
    serde_json::from_str(json).context("the state that this request was queued with doesn't fit its callback")
}
