//! Expands `#[derive(Item)]` into a schema, which registers itself, and a conversion to a record.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DataStruct, DeriveInput, Error, Expr, Field, Fields, LitStr, Result};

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
        let (Field { ident, ty, .. }, Options { name, key, flatten, meta }) = (field, Options::of(field)?);
        if flatten {
            columns.push(quote_spanned!(ty.span()=> .include::<#ty>()));
            values.push(quote_spanned!(ty.span()=> ::silkpen_sdk::Item::fill(&self.#ident, record)));
        } else {
            let column = quote_spanned!(ty.span()=> ::silkpen_sdk::Column::of::<#ty>(#name).key(#key) #(#meta)*);
            columns.push(quote!(.column(#column)));
            values.push(quote!(record.set(#name, &self.#ident)));
        }
    }

    let mut name = ident.unraw().to_string();
    each_option(&input.attrs, |option| {
        if !option.path.is_ident("name") {
            return Err(option.error("expected `name = \"Name\"`"));
        }
        name = option.value()?.parse::<LitStr>()?.value();
        Ok(())
    })?;
    let (parameters, arguments, bounds) = generics.split_for_impl();
    Ok(quote! {
        impl #parameters ::silkpen_sdk::Item for #ident #arguments #bounds {
            const NAME: &'static str = #name;

            fn schema() -> ::silkpen_sdk::Schema {
                ::silkpen_sdk::Schema::new(#name) #(#columns)*
            }

            fn fill<'__record>(
                &self,
                record: ::silkpen_sdk::Record<'__record>,
            ) -> ::silkpen_sdk::Result<::silkpen_sdk::Record<'__record>> {
                #(let record = #values?;)*
                ::silkpen_sdk::Result::Ok(record)
            }
        }

        impl #parameters ::silkpen_sdk::Field for #ident #arguments #bounds {
            fn field_type() -> ::silkpen_sdk::FieldType {
                ::silkpen_sdk::FieldType::Record(::silkpen_sdk::Schema::nested::<Self>())
            }

            fn write(&self, json: &mut ::std::vec::Vec<u8>) -> ::silkpen_sdk::Result<()> {
                json.extend_from_slice(::silkpen_sdk::Item::record(self)?.into_json()?.as_bytes());
                ::silkpen_sdk::Result::Ok(())
            }
        }

        ::silkpen_sdk::__private::inventory::submit! {
            ::silkpen_sdk::__private::DerivedItem(|| <#ident as ::silkpen_sdk::Item>::schema())
        }
    })
}

fn each_option(attributes: &[Attribute], mut read: impl FnMut(ParseNestedMeta) -> Result<()>) -> Result<()> {
    let mut ours = attributes.iter().filter(|attribute| attribute.path().is_ident("item"));
    ours.try_for_each(|attribute| attribute.parse_nested_meta(&mut read))
}

/// What `#[item(..)]` says about a field.
struct Options {
    name: String,
    key: bool,
    flatten: bool,
    /// Calls of `Column::meta`.
    meta: Vec<TokenStream>,
}

impl Options {
    fn of(field: &Field) -> Result<Self> {
        let name = field.ident.as_ref().expect("the fields are named").unraw().to_string();
        let mut options = Self { name: name.clone(), key: false, flatten: false, meta: Vec::new() };
        each_option(&field.attrs, |option| options.read(&option))?;
        if options.flatten && (options.key || options.name != name || !options.meta.is_empty()) {
            return Err(Error::new_spanned(field, "`flatten` takes no other option: set those on the included fields"));
        }
        Ok(options)
    }

    fn read(&mut self, option: &ParseNestedMeta) -> Result<()> {
        match option.path.require_ident()?.to_string().as_str() {
            "key" => self.key = true,
            "flatten" => self.flatten = true,
            "rename" => self.name = option.value()?.parse::<LitStr>()?.value(),
            "meta" => option.parse_nested_meta(|entry| {
                let (name, value) = (entry.path.require_ident()?.unraw().to_string(), entry.value()?.parse::<Expr>()?);
                self.meta.push(quote!(.meta(#name, #value)));
                Ok(())
            })?,
            _ => return Err(option.error("expected `key`, `flatten`, `rename = \"name\"` or `meta(name = value)`")),
        }
        Ok(())
    }
}
