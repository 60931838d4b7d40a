//! Expands `#[derive(Item)]` into a schema, which registers itself, and a conversion to a record.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataStruct, DeriveInput, Error, Field, Fields, LitStr, Result};

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let DeriveInput { ident, generics, .. } = input;
    let Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) = &input.data else {
        return Err(Error::new(ident.span(), "an item is a struct with named fields"));
    };
    if generics.params.len() > generics.lifetimes().count() {
        return Err(Error::new_spanned(generics, "an item has one schema, so it can't have type parameters"));
    }

    let (mut columns, mut values) = (Vec::new(), Vec::new());
    for field in &fields.named {
        let (Field { ident, ty, .. }, Options { name, key }) = (field, Options::of(field)?);
        columns.push(quote_spanned!(ty.span()=> .column(::silkpen_sdk::Column::of::<#ty>(#name).key(#key))));
        values.push(quote_spanned!(ty.span()=> .set(#name, &self.#ident)?));
    }

    let name = ident.unraw().to_string();
    let (parameters, arguments, bounds) = generics.split_for_impl();
    Ok(quote! {
        impl #parameters ::silkpen_sdk::Item for #ident #arguments #bounds {
            fn schema() -> ::silkpen_sdk::Schema {
                ::silkpen_sdk::Schema::new(#name) #(#columns)*
            }

            fn record(&self) -> ::silkpen_sdk::Result<::silkpen_sdk::Record<'static>> {
                let record = ::silkpen_sdk::Record::new(#name) #(#values)*;
                ::silkpen_sdk::Result::Ok(record)
            }
        }

        ::silkpen_sdk::__private::inventory::submit! {
            ::silkpen_sdk::__private::DerivedItem(|| <#ident as ::silkpen_sdk::Item>::schema())
        }
    })
}

/// What `#[item(..)]` says about a field.
struct Options {
    name: String,
    key: bool,
}

impl Options {
    fn of(field: &Field) -> Result<Self> {
        let name = field.ident.as_ref().expect("the fields are named").unraw().to_string();
        let mut options = Self { name, key: false };
        for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("item")) {
            attribute.parse_nested_meta(|option| {
                if option.path.is_ident("key") {
                    options.key = true;
                } else if option.path.is_ident("rename") {
                    options.name = option.value()?.parse::<LitStr>()?.value();
                } else {
                    return Err(option.error("expected `key` or `rename = \"name\"`"));
                }
                Ok(())
            })?;
        }
        Ok(options)
    }
}
