//! Rust's values as Redis's arguments, and Redis's replies as Rust's values.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use crate::bindings::redis::{Reply, Value};
use crate::{Decimal, Result, bail};

/// Text, bytes, a number or [`Json`].
pub trait Argument {
    fn to_bytes(&self) -> Result<Vec<u8>>;
}

/// Text, a number, `bool`, [`Json`], an `Option`, a `Vec` or a map of those, `()`, or for bytes the [`Value`] itself.
pub trait FromReply: Sized {
    fn from_reply(reply: Reply) -> Result<Self>;
}

/// A value that Redis holds as JSON.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Json<T>(pub T);

impl<T: Serialize> Argument for Json<T> {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec(&self.0)?)
    }
}

impl<T: DeserializeOwned> FromReply for Json<T> {
    fn from_reply(reply: Reply) -> Result<Self> {
        Ok(Self(serde_json::from_str(&String::from_reply(reply)?)?))
    }
}

impl<T: Argument + ?Sized> Argument for &T {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        T::to_bytes(self)
    }
}

macro_rules! bytes {
    ($($type:ty),*) => {$(
        impl Argument for $type {
            fn to_bytes(&self) -> Result<Vec<u8>> {
                Ok(AsRef::<[u8]>::as_ref(self).to_vec())
            }
        }
    )*};
}
bytes!(str, String, [u8], Vec<u8>);

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Argument for $type {
            fn to_bytes(&self) -> Result<Vec<u8>> {
                Ok(self.to_string().into())
            }
        }

        impl FromReply for $type {
            fn from_reply(reply: Reply) -> Result<Self> {
                Ok(String::from_reply(reply)?.parse()?)
            }
        }
    )*};
}
numbers!(i16, i32, i64, u16, u32, u64, u128, usize, f32, f64, Decimal);

impl FromReply for Reply {
    fn from_reply(reply: Reply) -> Result<Self> {
        Ok(reply)
    }
}

impl FromReply for () {
    fn from_reply(_: Reply) -> Result<Self> {
        Ok(())
    }
}

impl FromReply for Value {
    fn from_reply(reply: Reply) -> Result<Self> {
        match reply {
            Reply::One(value) => Ok(value),
            Reply::Many(_) => bail!("it is a list"),
        }
    }
}

impl FromReply for String {
    fn from_reply(reply: Reply) -> Result<Self> {
        match Value::from_reply(reply)? {
            Value::Nil => bail!("it is nil, which needs an Option"),
            Value::Integer(number) => Ok(number.to_string()),
            Value::Bytes(bytes) => Ok(Self::from_utf8(bytes)?),
        }
    }
}

/// `OK` and nil are how `SET` with `NX` says yes and no.
impl FromReply for bool {
    fn from_reply(reply: Reply) -> Result<Self> {
        match Option::<String>::from_reply(reply)?.as_deref() {
            None | Some("0") => Ok(false),
            Some("1" | "OK") => Ok(true),
            Some(_) => bail!("it is neither 0 nor 1"),
        }
    }
}

impl<T: FromReply> FromReply for Option<T> {
    fn from_reply(reply: Reply) -> Result<Self> {
        match reply {
            Reply::One(Value::Nil) => Ok(None),
            reply => T::from_reply(reply).map(Some),
        }
    }
}

impl<T: FromReply> FromReply for Vec<T> {
    fn from_reply(reply: Reply) -> Result<Self> {
        match reply {
            Reply::Many(values) => values.into_iter().map(one).collect(),
            Reply::One(Value::Nil) => Ok(Self::new()),
            Reply::One(_) => bail!("it is a single value"),
        }
    }
}

impl<K: FromReply + Ord, V: FromReply> FromReply for BTreeMap<K, V> {
    fn from_reply(reply: Reply) -> Result<Self> {
        pairs(reply)
    }
}

impl<K: FromReply + Eq + Hash, V: FromReply> FromReply for HashMap<K, V> {
    fn from_reply(reply: Reply) -> Result<Self> {
        pairs(reply)
    }
}

fn one<T: FromReply>(value: Value) -> Result<T> {
    T::from_reply(Reply::One(value))
}

fn pairs<K: FromReply, V: FromReply, Map: FromIterator<(K, V)>>(reply: Reply) -> Result<Map> {
    let mut values = Vec::<Value>::from_reply(reply)?.into_iter();
    if values.len() % 2 == 1 {
        bail!("it has an odd number of values");
    }
    std::iter::from_fn(|| values.next().zip(values.next())).map(|(key, value)| Ok((one(key)?, one(value)?))).collect()
}
