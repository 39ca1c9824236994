//! An answer's Markdown as a tree of harmless elements. HTML, links and images stay text, so that
//! reading an answer runs nothing and fetches nothing.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::Serialize;

/// What lies deeper is kept as text, since a browser's stack is small.
const DEEPEST: usize = 20;

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Node {
    Text(String),
    Element(Element),
}

#[derive(Debug, Default, Serialize)]
pub struct Element {
    tag: &'static str,
    /// The number that a list begins with.
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<u64>,
    children: Vec<Node>,
    /// Where a link or an image leads.
    #[serde(skip)]
    address: Option<String>,
}

pub fn parse(text: &str) -> Vec<Node> {
    let (mut open, mut too_deep) = (vec![Element::default()], 0);
    let leaf = |tag, children| Node::Element(Element { tag, children, ..Element::default() });
    for event in Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        let node = match event {
            Event::Start(_) if open.len() > DEEPEST => {
                too_deep += 1;
                continue;
            }
            Event::End(_) if too_deep > 0 => {
                too_deep -= 1;
                continue;
            }
            Event::Start(tag) => {
                let is_in_a_head = open.last().is_some_and(|parent| parent.tag == "thead");
                open.push(element_for(tag, is_in_a_head));
                continue;
            }
            Event::End(_) => match open.pop() {
                Some(element) => element.closed(),
                None => continue,
            },
            Event::Code(code) => leaf("code", vec![Node::Text(code.into_string())]),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => Node::Text(text.into_string()),
            Event::Rule => leaf("hr", Vec::new()),
            _ => Node::Text("\n".into()),
        };
        if let Some(parent) = open.last_mut() {
            parent.children.push(node);
        }
    }
    open.pop().map(|root| root.children).unwrap_or_default()
}

fn element_for(tag: Tag, is_in_a_head: bool) -> Element {
    let named = |tag| Element { tag, ..Element::default() };
    match tag {
        Tag::Paragraph | Tag::HtmlBlock => named("p"),
        // The page's own headings take the levels above.
        Tag::Heading { .. } => named("h4"),
        Tag::BlockQuote(_) => named("blockquote"),
        Tag::CodeBlock(_) => named("pre"),
        Tag::List(None) => named("ul"),
        Tag::List(start) => Element { start, ..named("ol") },
        Tag::Item => named("li"),
        Tag::Table(_) => named("table"),
        Tag::TableHead => named("thead"),
        Tag::TableRow => named("tr"),
        Tag::TableCell => named(if is_in_a_head { "th" } else { "td" }),
        Tag::Emphasis => named("em"),
        Tag::Strong => named("strong"),
        Tag::Strikethrough => named("del"),
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
            Element { address: Some(dest_url.into_string()), ..named("span") }
        }
        _ => named("span"),
    }
}

impl Element {
    fn closed(mut self) -> Node {
        let is_shown = |address: &String| matches!(&self.children[..], [Node::Text(text)] if text == address);
        let address = self.address.take().filter(|address| !is_shown(address));
        self.children.extend(address.map(|address| Node::Text(format!(" ({address})"))));
        let wrapped = |tag, children| Node::Element(Self { tag, children, ..Self::default() });
        if self.tag == "thead" {
            self.children = vec![wrapped("tr", self.children)];
        } else if self.tag == "table" && !self.children.is_empty() {
            let rows = self.children.split_off(1);
            self.children.push(wrapped("tbody", rows));
        }
        Node::Element(self)
    }
}

#[test]
fn nesting_is_bounded_and_loses_no_text() {
    let tree = serde_json::to_string(&parse(&format!("{}deep\n\nafter", "> ".repeat(500)))).unwrap();
    assert_eq!(tree.matches("blockquote").count(), DEEPEST);
    assert!(tree.contains("deep") && tree.ends_with(r#"{"tag":"p","children":["after"]}]"#));
}
