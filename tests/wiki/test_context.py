from helpers import write_note


def test_a_query_that_names_a_page_gets_its_statements_once_each(shop, build):
    build()
    context = shop.context("redis", 600)
    assert [item.path for item in context.items] == ["wiki/about-redis.md"] * 4
    assert "] The mail queue lives in Redis, on port 6380.\n" in context.text + "\n"


def test_a_statement_that_its_note_has_lost_since_the_dream_is_left_out(shop, build):
    build()
    write_note(shop.root, "notes/queue.md", "- The mail queue lives in Redis, on port 6399.")
    (shop.root / "notes/backups.md").unlink()
    text = shop.context("redis", 600).text
    assert "6399" in text
    assert "10 minutes" in text
    assert "6380" not in text
    assert "backup" not in text
