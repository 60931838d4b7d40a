//! The spider's private key-value store, which lasts across runs. Values are kept as JSON.
//!
//! Writes count only if the call succeeds, and are saved with its items. A call runs again, on the same page, if
//! another has changed what it read, so no update is lost.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::state;
use crate::{Context, Result};

pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    let value = state::get(key).map(|json| serde_json::from_str(&json)).transpose();
    value.with_context(|| format!("the saved state's `{key}` is not a {}", std::any::type_name::<T>()))
}

pub fn contains(key: &str) -> bool {
    state::get(key).is_some()
}

pub fn set<T: Serialize + ?Sized>(key: &str, value: &T) -> Result<()> {
    let json = serde_json::to_string(value).with_context(|| format!("the value for `{key}` can't be saved"))?;
    state::set(key, Some(&json));
    Ok(())
}

pub fn remove(key: &str) {
    state::set(key, None);
}

/// Changes a value in place, starting from the type's default, and returns what it has become.
pub fn update<T: Serialize + DeserializeOwned + Default>(key: &str, change: impl FnOnce(&mut T)) -> Result<T> {
    let mut value = get(key)?.unwrap_or_default();
    change(&mut value);
    set(key, &value)?;
    Ok(value)
}

/// Adds to a counter that starts at 0, and returns its new value.
pub fn increment(key: &str, by: i64) -> Result<i64> {
    let count = get::<i64>(key)?.unwrap_or(0).checked_add(by);
    let count = count.with_context(|| format!("the counter `{key}` would overflow"))?;
    set(key, &count)?;
    Ok(count)
}
