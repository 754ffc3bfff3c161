//! The one scanner of ERB, which needs no Ruby. It cuts a template into `tags`, those into Ruby's `tokens`, and finds
//! in these the `reads` of properties and links, and the `traces` that it leaves in a Ruby process.

mod harmless;
mod reads;
mod tags;
mod tokens;
mod traces;

use indexmap::IndexSet;

pub(super) use traces::Traces;

use super::mention::Mention;

/// Every property and link that a template names.
pub(super) fn mentions(template: &str) -> Vec<Mention> {
    reads::find(&tokens::of_tags(tags::split(template)))
}

pub(super) fn traces(template: &str) -> Traces {
    traces::find(&tokens::of_tags(tags::split(template)))
}

/// The distinct words within its tags, strings included, since `send("to_json")` needs a library too.
pub(super) fn words(template: &str) -> IndexSet<&str> {
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && !"@_?!".contains(c);
    let runs = tags::split(template).into_iter().flat_map(|tag| tag.code.split(is_gap));
    runs.flat_map(|run| run.split_inclusive(['?', '!'])).collect()
}

#[cfg(test)]
mod tests {
    use super::super::mention::MentionKind::{self, *};

    fn found(template: &str, kinds: &[MentionKind]) -> Vec<String> {
        let wanted = super::mentions(template).into_iter().filter(|mention| kinds.contains(&mention.kind));
        wanted.map(|mention| format!("{}:{}", mention.name, mention.line)).collect()
    }

    #[test]
    fn finds_reads_however_they_are_laid_out() {
        for (template, expected) in [
            ("<%= p(\n  'a'\n) %>", &["a:2"][..]),
            ("\n<%= p 'a' %><%- p(['b',\n \"c\"], 'd') -%>", &["a:2", "b:2", "c:3"]),
            ("<%= p(%w[a b]) %><%= self.p('c') %>", &["a:1", "b:1", "c:1"]),
            ("<% x = \"#{p('a')} and #{\"#{p(\"b\")}\"}\" %>", &["a:1", "b:1"]),
            ("<% x = <<~END + p('a')\n it's #{p('b')}\n  END\np('c') %>", &["a:1", "b:2", "c:4"]),
            ("<% x =~ /'/ && y / p('a') / 2; z = ?' + $' + p('b') %>", &["a:1", "b:1"]),
            ("<% if_p 'a', 'b' do %><% x if y %><% end.else_if_p('c') { } %>", &["a:1", "b:1", "c:1"]),
            ("<% '%%>' + p('a') %><%= lookup_property(raw_properties, 'b') %>", &["a:1", "b:1"]),
        ] {
            assert_eq!(found(template, &[NeedsProperty, TriesProperty]), expected, "{template}");
        }
    }

    #[test]
    fn passes_over_what_only_looks_like_a_read() {
        for template in [
            "mkdir -p \"a\" <%% p('a') %> <%# p('a') %> <% p('a')",
            "<% # p('a')\n x = \"p('a')\" + 'if_p \"a\"' + %q(p(\"a\")) %>",
            "<%= link('db').p('a') %><%= db&.\n p('a') %><% all.each { |p| p['a'] } %>",
            "<% db.if_p('a') do |x| %><% if x %><% end %><% end.else_if_p('a') do %><% end.else_if_p('a') {} %>",
            "<% x = <<-'END'\n#{p('a')}\nEND\n=begin\np('a')\n=end\n%>",
            "<% properties = {} %><%= properties.a %><%= link('db').properties.a %><%= {properties: 1} %>",
        ] {
            assert_eq!(found(template, &[NeedsProperty, TriesProperty, PropertyPath]), [""; 0], "{template}");
        }
    }

    #[test]
    fn follows_chains_and_names_that_are_worked_out() {
        let chains = "<%= properties.a&.b.to_s %><%= spec.properties['c'][:d] %><%= @raw_properties.dig('e', 'f') %>";
        assert_eq!(found(chains, &[PropertyPath]), ["a.b.to_s:1", "c.d:1", "e.f:1"]);
        assert_eq!(found("<%= p(\"a.#{x}\") + p(x) + p('b.' + x) %>", &[PropertyPrefix]), ["a.:1", ":1", "b.:1"]);
    }

    #[test]
    fn sees_a_property_that_is_printed_as_it_is() {
        let template =
            "<%= p('a',\n 1) %><%= p('b').to_json %><% if_p('c') do |v| %>\n<%= v -%><% l.each do |v| %><%= v %>";
        assert_eq!(found(template, &[PrintsProperty]), ["a:1", "c:3"]);
    }
}
