//! Moves nodes about, as recovery from misnested markup does, and writes them out in their new order.

use crate::document::tree::{NodeId, Role, Tree, TreeWriter};
use crate::document::{Allowance, Error};

/// The document is nobody's child or sibling, so in those links its id can mean "none".
const NONE: NodeId = Tree::ROOT;

pub enum Edit {
    Append {
        parent: NodeId,
        child: NodeId,
    },
    /// If `sibling` has no parent, the child goes at the end of `fallback`.
    InsertBefore {
        sibling: NodeId,
        fallback: Option<NodeId>,
        child: NodeId,
    },
    Detach(NodeId),
    MoveChildren {
        from: NodeId,
        to: NodeId,
    },
}

/// Of the nodes of `draft`, only the first `placed` start out with a parent.
pub fn apply(draft: &Tree, placed: NodeId, edits: Vec<Edit>, allowance: &Allowance) -> Result<Tree, Error> {
    let mut links = Links(vec![Link::default(); draft[Tree::ROOT].end as usize]);
    let appends = (1..placed).map(|child| Edit::Append { parent: draft[child].parent, child });
    for edit in appends.chain(edits) {
        allowance.step(1)?;
        match edit {
            Edit::Append { parent, child } => links.insert(parent, NONE, child),
            Edit::InsertBefore { sibling, fallback, child } => match (links.of(sibling).parent, fallback) {
                (Some(parent), _) => links.insert(parent, sibling, child),
                (None, Some(parent)) => links.insert(parent, NONE, child),
                (None, None) => {}
            },
            Edit::Detach(node) => links.detach(node),
            Edit::MoveChildren { from, to } => {
                while let child @ 1.. = links.of(from).first {
                    allowance.step(1)?;
                    links.insert(to, NONE, child);
                }
            }
        }
    }
    links.write(draft, allowance)
}

#[derive(Clone, Copy, Default)]
struct Link {
    parent: Option<NodeId>,
    first: NodeId,
    last: NodeId,
    previous: NodeId,
    next: NodeId,
}

struct Links(Vec<Link>);

impl Links {
    fn of(&mut self, node: NodeId) -> &mut Link {
        &mut self.0[node as usize]
    }

    /// Puts `child` in `parent`, ahead of `next` or else at the end.
    fn insert(&mut self, parent: NodeId, next: NodeId, child: NodeId) {
        self.detach(child);
        let previous = if next == NONE { self.of(parent).last } else { self.of(next).previous };
        self.join(parent, previous, child);
        self.join(parent, child, next);
        self.of(child).parent = Some(parent);
    }

    fn detach(&mut self, node: NodeId) {
        if let Some(parent) = self.of(node).parent.take() {
            let Link { previous, next, .. } = *self.of(node);
            self.join(parent, previous, next);
        }
    }

    /// Makes `left` and `right` neighbours among the children of `parent`. Either may be `NONE`.
    fn join(&mut self, parent: NodeId, left: NodeId, right: NodeId) {
        match left {
            NONE => self.of(parent).first = right,
            left => self.of(left).next = right,
        }
        match right {
            NONE => self.of(parent).last = left,
            right => self.of(right).previous = left,
        }
    }

    fn write(mut self, draft: &Tree, allowance: &Allowance) -> Result<Tree, Error> {
        let mut writer = TreeWriter::new(self.0.len(), draft.text(Tree::ROOT).len());
        let mut id = self.of(Tree::ROOT).first;
        while id != NONE {
            allowance.step(1)?;
            let (node, mut link) = (&draft[id], *self.of(id));
            if node.role == Role::Text {
                writer.text(draft.text(id));
            } else {
                writer.open(node.role, node.name.clone(), node.span.clone());
                if link.first != NONE {
                    id = link.first;
                    continue;
                }
                writer.close();
            }
            while let (NONE, Some(parent @ 1..)) = (link.next, link.parent) {
                writer.close();
                link = *self.of(parent);
            }
            id = link.next;
        }
        Ok(writer.finish())
    }
}
