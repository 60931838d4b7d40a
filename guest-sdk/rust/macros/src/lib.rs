//! `#[spider]` and `#[derive(Item)]`. Use them through `silkpen_sdk`.

mod item;
mod spider;

use proc_macro::TokenStream;
use syn::parse::Nothing;
use syn::{Error, parse_macro_input};

/// Makes an `impl` block the spider. Its type holds the `[settings]`, and its methods are the callbacks.
#[proc_macro_attribute]
pub fn spider(arguments: TokenStream, block: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as Nothing);
    spider::expand(parse_macro_input!(block)).unwrap_or_else(Error::into_compile_error).into()
}

/// Declares a struct as an item type. It takes `#[item(name = "Name")]`, and in `#[item(..)]` a field takes `key`,
/// `rename = "name"` and `meta(name = value, ..)`, or `flatten`.
#[proc_macro_derive(Item, attributes(item))]
pub fn item(input: TokenStream) -> TokenStream {
    item::expand(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}
