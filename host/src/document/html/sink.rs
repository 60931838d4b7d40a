//! Lets html5ever's tree builder edit a `Draft`.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};

use html5ever::interface::{ElemName, ElementFlags, NodeOrText, QuirksMode, TreeSink};
use html5ever::tendril::StrTendril;
use html5ever::{Attribute, LocalName, Namespace, QualName, local_name, ns};
use typed_arena::Arena;

use super::draft::Draft;
use super::handover::Handover;
use super::repair::Edit;
use crate::document::tree::{NodeId, Role, Tree};

pub struct Sink<'a> {
    records: &'a Arena<Record>,
    pub draft: RefCell<Draft>,
    pub handover: RefCell<Handover>,
    pub has_body: Cell<bool>,
    pub elements: Cell<usize>,
}

/// One word that is free to copy, since the tree builder copies handles and asks for their names at every turn.
pub type Handle<'a> = &'a Record;

/// All that the tree builder asks about a node.
#[derive(Debug)]
pub struct Record {
    pub id: NodeId,
    namespace: Namespace,
    name: LocalName,
    /// Whether this is a MathML `annotation-xml` that holds HTML.
    holds_html: bool,
}

impl ElemName for Handle<'_> {
    #[inline(always)]
    fn ns(&self) -> &Namespace {
        &self.namespace
    }

    #[inline(always)]
    fn local_name(&self) -> &LocalName {
        &self.name
    }
}

impl<'a> Sink<'a> {
    pub fn new(draft: Draft, records: &'a Arena<Record>) -> Self {
        Self { records, draft: draft.into(), handover: RefCell::default(), has_body: false.into(), elements: 0.into() }
    }

    fn nameless(&self, id: NodeId) -> Handle<'a> {
        self.records.alloc(Record { id, namespace: ns!(), name: local_name!(""), holds_html: false })
    }

    fn insert_before(&self, sibling: &Handle, fallback: Option<NodeId>, child: NodeOrText<Handle>) {
        let mut draft = self.draft.borrow_mut();
        let child = match child {
            NodeOrText::AppendNode(node) => node.id,
            NodeOrText::AppendText(text) => draft.create_text(&text),
        };
        draft.edit(Edit::InsertBefore { sibling: sibling.id, fallback, child });
    }
}

impl<'a> TreeSink for Sink<'a> {
    type Handle = Handle<'a>;
    type Output = Draft;
    type ElemName<'b>
        = Handle<'a>
    where
        Self: 'b;

    fn finish(self) -> Draft {
        self.draft.into_inner()
    }

    fn get_document(&self) -> Handle<'a> {
        self.nameless(Tree::ROOT)
    }

    #[inline(always)]
    fn elem_name<'b>(&'b self, target: &'b Handle<'a>) -> Handle<'a> {
        target
    }

    #[inline]
    fn create_element(&self, name: QualName, attributes: Vec<Attribute>, flags: ElementFlags) -> Handle<'a> {
        let attributes = self.handover.borrow_mut().attributes(&name, &attributes);
        let is_implied = attributes.is_none() && name.local == local_name!("tbody");
        if name.local == local_name!("body") && name.ns == ns!(html) {
            self.has_body.set(true);
        }
        // The builder gives SVG's names their capitals. As in parsel, ours have none.
        let plain = if name.ns == ns!(svg) { name.local.to_ascii_lowercase() } else { name.local.clone() };
        let role = if is_implied { Role::ImpliedTbody } else { Role::Element };
        let id = self.draft.borrow_mut().create(role, plain, attributes.unwrap_or_default());
        self.elements.set(self.elements.get() + 1);
        let holds_html = flags.mathml_annotation_xml_integration_point;
        self.records.alloc(Record { id, namespace: name.ns, name: name.local, holds_html })
    }

    fn create_comment(&self, _text: StrTendril) -> Handle<'a> {
        self.nameless(self.draft.borrow_mut().create_comment(self.handover.borrow().span.clone()))
    }

    fn create_pi(&self, _target: StrTendril, data: StrTendril) -> Handle<'a> {
        self.create_comment(data)
    }

    #[inline(always)]
    fn append(&self, parent: &Handle<'a>, child: NodeOrText<Handle<'a>>) {
        match child {
            NodeOrText::AppendNode(node) => self.draft.borrow_mut().append(parent.id, node.id),
            NodeOrText::AppendText(text) => self.draft.borrow_mut().append_text(parent.id, &text),
        }
    }

    fn append_before_sibling(&self, sibling: &Handle<'a>, child: NodeOrText<Handle<'a>>) {
        self.insert_before(sibling, None, child);
    }

    fn append_based_on_parent_node(&self, element: &Handle<'a>, fallback: &Handle<'a>, child: NodeOrText<Handle<'a>>) {
        self.insert_before(element, Some(fallback.id), child);
    }

    /// A template's contents are its children, where queries find them.
    fn get_template_contents(&self, template: &Handle<'a>) -> Handle<'a> {
        template
    }

    fn allow_declarative_shadow_roots(&self, _parent: &Handle<'a>) -> bool {
        false
    }

    #[inline(always)]
    fn same_node(&self, one: &Handle<'a>, other: &Handle<'a>) -> bool {
        std::ptr::eq(*one, *other)
    }

    fn add_attrs_if_missing(&self, target: &Handle<'a>, _attributes: Vec<Attribute>) {
        self.draft.borrow_mut().add_attributes(target.id, self.handover.borrow().span.clone());
    }

    fn remove_from_parent(&self, target: &Handle<'a>) {
        self.draft.borrow_mut().edit(Edit::Detach(target.id));
    }

    fn reparent_children(&self, node: &Handle<'a>, new_parent: &Handle<'a>) {
        self.draft.borrow_mut().edit(Edit::MoveChildren { from: node.id, to: new_parent.id });
    }

    fn is_mathml_annotation_xml_integration_point(&self, handle: &Handle<'a>) -> bool {
        handle.holds_html
    }

    fn parse_error(&self, _message: Cow<'static, str>) {}

    fn append_doctype_to_document(&self, _name: StrTendril, _public: StrTendril, _system: StrTendril) {}

    fn set_quirks_mode(&self, _mode: QuirksMode) {}
}
