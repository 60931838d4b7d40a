//! Lets html5ever's tree builder edit a `Draft`.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};

use html5ever::interface::{ElemName, ElementFlags, NodeOrText, QuirksMode, TreeSink};
use html5ever::tendril::StrTendril;
use html5ever::{Attribute, LocalName, Namespace, QualName, local_name, ns};

use super::draft::{Content, DOCUMENT, Draft, Handle};
use crate::document::tree::Role;

pub struct Sink {
    pub draft: RefCell<Draft>,
    /// Set by the gate, since the tree builder doesn't say which elements it made up.
    pub in_tbody_tag: Cell<bool>,
    pub has_body: Cell<bool>,
    pub newest_element: Cell<Handle>,
    pub elements: Cell<usize>,
}

impl Sink {
    pub fn new(draft: Draft) -> Self {
        Self {
            draft: RefCell::new(draft),
            in_tbody_tag: Cell::new(false),
            has_body: Cell::new(false),
            newest_element: Cell::new(DOCUMENT),
            elements: Cell::new(0),
        }
    }

    fn insert(&self, parent: Handle, before: Option<Handle>, child: NodeOrText<Handle>) {
        match child {
            NodeOrText::AppendNode(node) => self.draft.borrow_mut().insert(parent, before, node),
            NodeOrText::AppendText(text) => self.draft.borrow_mut().insert_text(parent, before, text),
        }
    }
}

#[derive(Debug)]
pub struct Name(Namespace, LocalName);

impl ElemName for Name {
    fn ns(&self) -> &Namespace {
        &self.0
    }

    fn local_name(&self) -> &LocalName {
        &self.1
    }
}

impl TreeSink for Sink {
    type Handle = Handle;
    type Output = Draft;
    type ElemName<'a> = Name;

    fn finish(self) -> Draft {
        self.draft.into_inner()
    }

    fn get_document(&self) -> Handle {
        DOCUMENT
    }

    #[inline]
    fn elem_name(&self, target: &Handle) -> Name {
        let draft = self.draft.borrow();
        let element = draft.element(*target);
        Name(element.namespace.clone(), element.name.clone())
    }

    fn create_element(&self, name: QualName, attributes: Vec<Attribute>, flags: ElementFlags) -> Handle {
        let is_implied = name.local == local_name!("tbody") && !self.in_tbody_tag.get();
        if name.local == local_name!("body") && name.ns == ns!(html) {
            self.has_body.set(true);
        }
        let mut draft = self.draft.borrow_mut();
        let handle = draft.create_element(name, attributes);
        let element = draft.element_mut(handle);
        element.holds_html = flags.mathml_annotation_xml_integration_point;
        if is_implied {
            element.role = Role::ImpliedTbody;
        }
        self.newest_element.set(handle);
        self.elements.set(self.elements.get() + 1);
        handle
    }

    fn create_comment(&self, text: StrTendril) -> Handle {
        self.draft.borrow_mut().create(Content::Comment(text))
    }

    fn create_pi(&self, _target: StrTendril, data: StrTendril) -> Handle {
        self.create_comment(data)
    }

    fn append(&self, parent: &Handle, child: NodeOrText<Handle>) {
        self.insert(*parent, None, child);
    }

    fn append_before_sibling(&self, sibling: &Handle, child: NodeOrText<Handle>) {
        let parent = self.draft.borrow().parent(*sibling);
        if let Some(parent) = parent {
            self.insert(parent, Some(*sibling), child);
        }
    }

    fn append_based_on_parent_node(&self, element: &Handle, fallback: &Handle, child: NodeOrText<Handle>) {
        let parent = self.draft.borrow().parent(*element);
        match parent {
            Some(parent) => self.insert(parent, Some(*element), child),
            None => self.insert(*fallback, None, child),
        }
    }

    /// A template's contents are its children, where queries find them.
    fn get_template_contents(&self, template: &Handle) -> Handle {
        *template
    }

    fn allow_declarative_shadow_roots(&self, _parent: &Handle) -> bool {
        false
    }

    fn same_node(&self, one: &Handle, other: &Handle) -> bool {
        one == other
    }

    fn add_attrs_if_missing(&self, target: &Handle, attributes: Vec<Attribute>) {
        self.draft.borrow_mut().add_attributes(*target, attributes);
    }

    fn remove_from_parent(&self, target: &Handle) {
        self.draft.borrow_mut().detach(*target);
    }

    fn reparent_children(&self, node: &Handle, new_parent: &Handle) {
        self.draft.borrow_mut().move_children(*node, *new_parent);
    }

    fn is_mathml_annotation_xml_integration_point(&self, handle: &Handle) -> bool {
        self.draft.borrow().element(*handle).holds_html
    }

    fn parse_error(&self, _message: Cow<'static, str>) {}

    fn append_doctype_to_document(&self, _name: StrTendril, _public: StrTendril, _system: StrTendril) {}

    fn set_quirks_mode(&self, _mode: QuirksMode) {}
}
