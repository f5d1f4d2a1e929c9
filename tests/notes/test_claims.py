import pytest

from memdir.notes.note import parse


def texts(source, path="note.md"):
    return [claim.text for claim in parse(path, source).claims]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("The cache is Redis. It listens on\nport 6379.", ["The cache is Redis.", "It listens on port 6379."]),
        ("Use a queue, e.g. Celery. nginx is in front.", ["Use a queue, e.g. Celery.", "nginx is in front."]),
        ("Run `a. B` first (see v1.2. Or not). Then stop.", ["Run `a. B` first (see v1.2. Or not).", "Then stop."]),
        ("- pnpm\n- Lint runs first\n  - It needs Node", ["pnpm", "Lint runs first", "It needs Node"]),
        ("> Backups run\n> at night.", ["Backups run at night."]),
        ("| Name | Port |\n|---|---|\n| Web   | 80 |\n|Mail|25|", ["Web | 80", "Mail | 25"]),
        ("日志保留三十天。金额以分为单位。", ["日志保留三十天。", "金额以分为单位。"]),
        ("Host is alpha\nPort is 22", ["Host is alpha", "Port is 22"]),
        ("**Why:** it is slow\n**How to apply:** cache it", ["**Why:** it is slow", "**How to apply:** cache it"]),
        ("- Deploys need a tag. [source: chat; added: 2026-01-02]", ["Deploys need a tag."]),
        ("- [x] Keys were rotated ^b1\n- [ ] Rotate them again", ["Keys were rotated"]),
    ],
)
def test_what_is_a_claim(source, expected):
    assert texts(source) == expected
    assert texts(source.replace("\n", "\r\n")) == expected


@pytest.mark.parametrize(
    "source",
    ["# A heading", "```\nThe port is 80.\n```", "    indented code here", "Is the port 80?", "The steps are:",
     "- [[another note]]", "[^1]: The user's own footnote.", "<!-- A comment here. -->", "---\nname: a b\n---\n"],
)  # fmt: skip
def test_what_is_not(source):
    assert texts(source) == []


def test_a_claim_knows_its_place_and_context():
    note = parse("db.md", "---\nname: db\n---\n\n## Staging\n\nIts hosts are:\n\n- One is east.\n  It is small.\n")
    claim = note.claims[1]
    assert (claim.line, claim.title, claim.before) == (10, "db", "One is east.")
    assert claim.heading == "Staging > Its hosts are:"
    assert note.text[claim.start : claim.end] == "It is small."


def test_index_lines_are_pointers_but_facts_beside_them_are_claims():
    source = "- [Deploys](deploys.md) — tags only\n- [[Tests]]\n- [The wiki](wiki.md) is rebuilt nightly.\n"
    assert [(p.link.target, p.hook) for p in parse("MEMORY.md", source).pointers] == [
        ("deploys.md", "tags only"),
        ("Tests", ""),
    ]
    assert texts(source, "MEMORY.md") == ["[The wiki](wiki.md) is rebuilt nightly."]


def test_rewrapping_keeps_the_key():
    assert parse("a.md", "The port\nis 80.").claims[0].key == parse("b.md", "- the port is 80").claims[0].key


def test_front_matter_is_read_leniently():
    note = parse(
        "a.md",
        "---\nName: a\ndescription: use this: never that,\n  not even once\naliases:\n- One\n- 'Two: too'\n"
        "metadata: \n  type: Feedback\n  originSessionId: abc\n  modified: 2 March 2026\npinned: yes\n"
        'broken: "unclosed\n---\nBody text here.\n',
    )
    assert note.description == "use this: never that, not even once"
    assert (note.title, note.type, note.origin, note.pinned) == ("a", "feedback", "abc", True)
    assert note.aliases == ["One", "Two: too"]
    assert f"{note.modified:%F}" == "2026-03-02"
    assert [claim.text for claim in note.claims] == ["Body text here."]


def test_unclosed_front_matter_and_horizontal_rules():
    assert texts("---\nname: a\n\nThe port is 80.\n") == ["The port is 80."]
    assert texts("---\nThe port is 80.\n\n---\n") == ["The port is 80."]


def test_tags_after_a_claim_are_no_part_of_it():
    note = parse("a.md", "- The port is 1. [source: [[logs/a]]; added: 2026-01-02] [updated: [b](b.md)] ^id\n")
    assert [claim.text for claim in note.claims] == ["The port is 1."]
