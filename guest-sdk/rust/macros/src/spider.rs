//! Expands `#[spider]`.
//!
//! Each callback's method moves to a private trait, and a typed constant takes its name. A path looks at inherent
//! items first and a method call looks only at methods, so `Self::book` is the constant while `self.book(page)`
//! still calls the method.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Error, FnArg, GenericArgument, ImplItem, ImplItemFn, ItemImpl, PathArguments, PathSegment, Result, ReturnType,
    Signature, Type, Visibility,
};

pub fn expand(mut block: ItemImpl) -> Result<TokenStream> {
    if block.trait_.is_some() || !block.generics.params.is_empty() {
        return Err(Error::new_spanned(&block.self_ty, "#[spider] goes on a plain `impl Name { .. }` block"));
    }
    let mut callbacks = Vec::new();
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item
            && let Some(callback) = Callback::of(method)?
        {
            *item = ImplItem::Verbatim(callback.constant());
            callbacks.push(callback);
        }
    }

    let start = start(&block, &callbacks)?;
    let describe = method(&block, "describe")
        .map(|signature| quote_spanned!(signature.span()=> Self::describe(self, description)?;));
    let prepare = method(&block, "prepare").map(|signature| {
        quote_spanned! {signature.span()=>
            fn __prepares(&self) -> bool {
                true
            }

            fn __prepare(&self, attempt: &mut ::silkpen_sdk::Attempt) -> ::silkpen_sdk::Result<()> {
                Self::prepare(self, attempt)
            }
        }
    });
    let row = row(&block).map(|signature| {
        quote_spanned! {signature.span()=>
            fn __takes_rows(&self) -> bool {
                true
            }

            fn __row(&self, row: ::std::string::String) -> ::silkpen_sdk::Result<()> {
                Self::row(self, ::silkpen_sdk::FromRow::from_row(row)?)
            }
        }
    });
    let declarations = callbacks.iter().map(Callback::declaration);
    let methods = callbacks.iter().map(Callback::method);
    let listings = callbacks.iter().map(Callback::listing);
    let arms = callbacks.iter().map(Callback::arm);
    let ItemImpl { self_ty: spider, attrs, .. } = &block;
    Ok(quote! {
        #block

        trait __SilkpenCallbacks { #(#declarations)* }

        #(#attrs)*
        impl __SilkpenCallbacks for #spider { #(#methods)* }

        impl ::silkpen_sdk::__private::Spider for #spider {
            fn __describe(&self, description: &mut ::silkpen_sdk::Description) -> ::silkpen_sdk::Result<()> {
                #(#listings)*
                #describe
                ::silkpen_sdk::Result::Ok(())
            }

            fn __start(&self, urls: &[::std::string::String]) -> ::silkpen_sdk::Result<()> {
                #start
            }

            #prepare
            #row

            fn __handle(
                &self,
                callback: &str,
                state: &str,
                failure: ::std::option::Option<&::silkpen_sdk::Failure>,
            ) -> ::silkpen_sdk::Result<()> {
                match (callback, failure) {
                    #(#arms)*
                    _ => ::silkpen_sdk::bail!("the spider has no callback `{}`", callback),
                }
            }
        }

        ::silkpen_sdk::__private::inventory::submit!(::silkpen_sdk::__private::Loader::of::<#spider>());
    })
}

fn start(block: &ItemImpl, callbacks: &[Callback]) -> Result<TokenStream> {
    if let Some(signature) = method(block, "start") {
        let urls = (signature.inputs.len() > 1).then(|| quote!(urls));
        return Ok(quote_spanned!(signature.span()=> Self::start(self, #urls)));
    }
    let Some(parse) = callbacks.iter().find(|callback| callback.method.sig.ident == "parse") else {
        if row(block).is_some() {
            return Ok(quote! {
                ::silkpen_sdk::ensure!(urls.is_empty(), "the spider has no `parse` for its `start_urls`");
                ::silkpen_sdk::Result::Ok(())
            });
        }
        return Err(Error::new_spanned(
            &block.self_ty,
            "a spider needs `fn parse(&self, page: &Page) -> Result<()>` for its start URLs, \
             `fn start(&self, urls: &[String]) -> Result<()>` to queue them itself, \
             or `fn row(&self, row: T) -> Result<()>` for the rows of a source",
        ));
    };
    let parse = &parse.method.sig.ident;
    let callback = quote_spanned!(parse.span()=> Self::#parse);
    Ok(quote!(urls.iter().try_for_each(|url| ::silkpen_sdk::follow(url, #callback))))
}

/// The method for a source's rows. A helper of that name, such as one for a `<tr>`, takes a reference or more.
fn row(block: &ItemImpl) -> Option<&Signature> {
    method(block, "row").filter(|signature| {
        let arguments: Vec<_> = argument_types(signature).collect();
        let takes_a_row = matches!(arguments[..], [row @ Type::Path(_)] if named(row, "Node").is_none());
        signature.receiver().is_some() && takes_a_row && returns_no_value(signature)
    })
}

fn method<'a>(block: &'a ItemImpl, name: &str) -> Option<&'a Signature> {
    block.items.iter().find_map(|item| match item {
        ImplItem::Fn(method) if method.sig.ident == name => Some(&method.sig),
        _ => None,
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Page,
    Step,
    Failure,
}

struct Callback {
    kind: Kind,
    method: ImplItemFn,
    state: Option<Type>,
}

impl Callback {
    /// `None` for a method that is no callback: a helper, `start`, `describe` or `prepare`.
    fn of(method: &ImplItemFn) -> Result<Option<Self>> {
        let signature = &method.sig;
        let is_step = method.attrs.iter().any(|attribute| attribute.path().is_ident("step"));
        let arguments: Vec<_> = argument_types(signature).collect();
        let (kind, state) = match arguments.as_slice() {
            state if is_step => (Kind::Step, state),
            [Type::Reference(page), state @ ..] if named(&page.elem, "Page").is_some() => (Kind::Page, state),
            [Type::Reference(failure), state @ ..] if named(&failure.elem, "Failure").is_some() => {
                (Kind::Failure, state)
            }
            _ => return Ok(None),
        };
        let fits = signature.receiver().is_some()
            && signature.generics.params.is_empty()
            && returns_no_value(signature)
            && state.len() <= 1
            && !matches!(state, [Type::Reference(_) | Type::ImplTrait(_)]);
        match kind {
            Kind::Page | Kind::Failure if !fits => Ok(None),
            Kind::Step if !fits => Err(Error::new_spanned(
                signature,
                "a step is `fn name(&self) -> Result<()>`, with at most one more argument: its state, by value",
            )),
            _ if ["start", "describe", "prepare"].iter().any(|hook| signature.ident == hook) => {
                Err(Error::new_spanned(&signature.ident, "the host calls this name itself: give the callback another"))
            }
            _ => {
                let mut method = method.clone();
                method.attrs.retain(|attribute| !attribute.path().is_ident("step"));
                Ok(Some(Self { kind, method, state: state.first().copied().cloned() }))
            }
        }
    }

    fn name(&self) -> String {
        self.method.sig.ident.unraw().to_string()
    }

    /// The method's `#[cfg]`s, which all that is generated for it must share.
    fn conditions(&self) -> TokenStream {
        let conditions = self.method.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        quote!(#(#conditions)*)
    }

    fn constant(&self) -> TokenStream {
        let (conditions, name) = (self.conditions(), self.name());
        let ImplItemFn { vis, sig: Signature { ident, .. }, .. } = &self.method;
        let state = self.state.as_ref().map_or_else(|| quote!(()), |state| quote!(#state));
        let kind = match self.kind {
            Kind::Page => quote!(::silkpen_sdk::Page),
            Kind::Step => quote!(::silkpen_sdk::Step),
            Kind::Failure => quote!(::silkpen_sdk::Failure),
        };
        quote! {
            #conditions
            #[allow(non_upper_case_globals)]
            #vis const #ident: ::silkpen_sdk::Callback<#kind, #state> = ::silkpen_sdk::__private::callback(#name);
        }
    }

    fn declaration(&self) -> TokenStream {
        let (conditions, Signature { ident, output, .. }) = (self.conditions(), &self.method.sig);
        let arguments = argument_types(&self.method.sig);
        quote!(#conditions fn #ident(&self #(, _: #arguments)*) #output;)
    }

    fn method(&self) -> ImplItemFn {
        ImplItemFn { vis: Visibility::Inherited, ..self.method.clone() }
    }

    fn listing(&self) -> TokenStream {
        let (conditions, ident) = (self.conditions(), &self.method.sig.ident);
        quote!(#conditions ::silkpen_sdk::__private::list(description, Self::#ident);)
    }

    fn arm(&self) -> TokenStream {
        let (conditions, name, ident) = (self.conditions(), self.name(), &self.method.sig.ident);
        let (failure, subject) = match self.kind {
            Kind::Page => (quote!(_), quote!(&::silkpen_sdk::__private::page(),)),
            Kind::Step => (quote!(_), quote!()),
            Kind::Failure => (quote!(::std::option::Option::Some(failure)), quote!(failure,)),
        };
        let state = self.state.as_ref().map(|state| quote!(::silkpen_sdk::__private::state::<#state>(state)?));
        quote!(#conditions (#name, #failure) => __SilkpenCallbacks::#ident(self, #subject #state),)
    }
}

fn argument_types(signature: &Signature) -> impl Iterator<Item = &Type> {
    signature.inputs.iter().filter_map(|argument| match argument {
        FnArg::Typed(argument) => Some(&*argument.ty),
        FnArg::Receiver(_) => None,
    })
}

/// The last segment of a type's path, if that is `name`.
fn named<'a>(ty: &'a Type, name: &str) -> Option<&'a PathSegment> {
    let Type::Path(ty) = ty else { return None };
    ty.path.segments.last().filter(|segment| segment.ident == name)
}

/// Whether the method returns `Result<()>`.
fn returns_no_value(signature: &Signature) -> bool {
    let ReturnType::Type(_, output) = &signature.output else { return false };
    let Some(PathSegment { arguments: PathArguments::AngleBracketed(arguments), .. }) = named(output, "Result") else {
        return false;
    };
    matches!(arguments.args.first(), Some(GenericArgument::Type(Type::Tuple(value))) if value.elems.is_empty())
}
