//! Lets html5ever's tree builder edit a `Draft`.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};

use html5ever::interface::{ElemName, ElementFlags, NodeOrText, QuirksMode, TreeSink};
use html5ever::tendril::StrTendril;
use html5ever::{Attribute, LocalName, Namespace, QualName, local_name, ns};

use super::draft::Draft;
use super::handover::Handover;
use super::repair::Edit;
use crate::document::tree::{NodeId, Role, Tree};

pub struct Sink {
    pub draft: RefCell<Draft>,
    pub handover: RefCell<Handover>,
    pub has_body: Cell<bool>,
    pub elements: Cell<usize>,
}

/// A node, with all that the tree builder asks about it as it searches its stack.
#[derive(Clone, Debug)]
pub struct Handle {
    pub id: NodeId,
    space: Space,
    name: LocalName,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
enum Space {
    Html,
    Svg,
    MathMl,
    /// An `annotation-xml` that holds HTML.
    MathMlAroundHtml,
}

impl Handle {
    fn nameless(id: NodeId) -> Self {
        Self { id, space: Space::Html, name: local_name!("") }
    }
}

impl ElemName for &Handle {
    #[inline(always)]
    fn ns(&self) -> &Namespace {
        static NAMESPACES: [Namespace; 4] = [ns!(html), ns!(svg), ns!(mathml), ns!(mathml)];
        &NAMESPACES[self.space as usize]
    }

    #[inline(always)]
    fn local_name(&self) -> &LocalName {
        &self.name
    }
}

impl Sink {
    pub fn new(draft: Draft) -> Self {
        Self { draft: draft.into(), handover: RefCell::default(), has_body: false.into(), elements: 0.into() }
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

impl TreeSink for Sink {
    type Handle = Handle;
    type Output = Draft;
    type ElemName<'a> = &'a Handle;

    fn finish(self) -> Draft {
        self.draft.into_inner()
    }

    fn get_document(&self) -> Handle {
        Handle::nameless(Tree::ROOT)
    }

    #[inline(always)]
    fn elem_name<'a>(&'a self, target: &'a Handle) -> &'a Handle {
        target
    }

    #[inline]
    fn create_element(&self, name: QualName, attributes: Vec<Attribute>, flags: ElementFlags) -> Handle {
        let attributes = self.handover.borrow_mut().attributes(&name, &attributes);
        let is_implied = attributes.is_none() && name.local == local_name!("tbody");
        let space = match name.ns {
            ns!(html) => Space::Html,
            ns!(svg) => Space::Svg,
            _ if flags.mathml_annotation_xml_integration_point => Space::MathMlAroundHtml,
            _ => Space::MathMl,
        };
        if name.local == local_name!("body") && space == Space::Html {
            self.has_body.set(true);
        }
        // The builder gives SVG's names their capitals. As in parsel, ours have none.
        let plain = if space == Space::Svg { name.local.to_ascii_lowercase() } else { name.local.clone() };
        let role = if is_implied { Role::ImpliedTbody } else { Role::Element };
        let id = self.draft.borrow_mut().create(role, plain, attributes.unwrap_or_default());
        self.elements.set(self.elements.get() + 1);
        Handle { id, space, name: name.local }
    }

    fn create_comment(&self, _text: StrTendril) -> Handle {
        Handle::nameless(self.draft.borrow_mut().create_comment(self.handover.borrow().span.clone()))
    }

    fn create_pi(&self, _target: StrTendril, data: StrTendril) -> Handle {
        self.create_comment(data)
    }

    #[inline(always)]
    fn append(&self, parent: &Handle, child: NodeOrText<Handle>) {
        match child {
            NodeOrText::AppendNode(node) => self.draft.borrow_mut().append(parent.id, node.id),
            NodeOrText::AppendText(text) => self.draft.borrow_mut().append_text(parent.id, &text),
        }
    }

    fn append_before_sibling(&self, sibling: &Handle, child: NodeOrText<Handle>) {
        self.insert_before(sibling, None, child);
    }

    fn append_based_on_parent_node(&self, element: &Handle, fallback: &Handle, child: NodeOrText<Handle>) {
        self.insert_before(element, Some(fallback.id), child);
    }

    /// A template's contents are its children, where queries find them.
    fn get_template_contents(&self, template: &Handle) -> Handle {
        template.clone()
    }

    fn allow_declarative_shadow_roots(&self, _parent: &Handle) -> bool {
        false
    }

    #[inline(always)]
    fn same_node(&self, one: &Handle, other: &Handle) -> bool {
        one.id == other.id
    }

    fn add_attrs_if_missing(&self, target: &Handle, _attributes: Vec<Attribute>) {
        self.draft.borrow_mut().add_attributes(target.id, self.handover.borrow().span.clone());
    }

    fn remove_from_parent(&self, target: &Handle) {
        self.draft.borrow_mut().edit(Edit::Detach(target.id));
    }

    fn reparent_children(&self, node: &Handle, new_parent: &Handle) {
        self.draft.borrow_mut().edit(Edit::MoveChildren { from: node.id, to: new_parent.id });
    }

    fn is_mathml_annotation_xml_integration_point(&self, handle: &Handle) -> bool {
        handle.space == Space::MathMlAroundHtml
    }

    fn parse_error(&self, _message: Cow<'static, str>) {}

    fn append_doctype_to_document(&self, _name: StrTendril, _public: StrTendril, _system: StrTendril) {}

    fn set_quirks_mode(&self, _mode: QuirksMode) {}
}
