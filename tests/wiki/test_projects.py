import re

from dreaming import dream
from helpers import write_note, write_session


def work(memory, folder, day, *files, result="out", project="shop"):
    steps = [step for file in files for step in (("edit", file), (result, "done"))]
    memory.capture(write_session(folder, [("user", "Drop the cart table."), *steps], day), project=project)


def test_a_project_page_leads_from_a_file_to_the_sessions_that_changed_it(memory, build, pages, tmp_path):
    work(memory, tmp_path, 1, "/srv/shop/src/cart.py", "/etc/hosts")
    build()
    assert not pages()
    work(memory, tmp_path, 2, "/srv/shop/README.md", "/srv/shop/src/cart.py")
    work(memory, tmp_path, 3, "/srv/shop/locked.py", result="err")
    work(memory, tmp_path, 4, "/srv/shop/post.md", project="blog")
    build()
    assert list(pages()) == ["index.md", "project-shop.md"]
    assert "[shop](project-shop.md)" in pages()["index.md"]
    page = pages()["project-shop.md"]
    assert re.search(
        r"- `src/cart.py`: \[2026-03-03 claude-code\]\(\S+#L4\), \[2026-03-02 claude-code\]\(\S+#L2\)", page
    )
    assert not re.search("hosts|locked|post.md|Drop", page)
    assert not build().made


def test_citations_follow_the_lines_that_the_index_pass_moves(shop, pages):
    for number in range(210):
        write_note(shop.root, f"notes/n{number}.md", f"Shelf {number} is empty.")
    claim = "Rate limits are counted in Redis for each account."
    pointers = "".join(f"- [n{number}](notes/n{number}.md)\n" for number in range(210))
    (shop.root / "MEMORY.md").write_text(f"# Memory\n\n{pointers}\n{claim}\n", encoding="utf-8")
    dream(shop, judge="rules")
    ((path, line),) = re.findall(rf"{claim} \(\[.*\]\(\.\./(\S+)#L(\d+)\)", pages()["about-redis.md"])
    assert claim in (shop.root / path).read_text(encoding="utf-8").splitlines()[int(line) - 1]


def test_tool_output_makes_no_room_for_pages(memory, build, pages, tmp_path):
    for number in range(60):
        tools = f"Tool{chr(97 + number % 20)}x and Tool{chr(97 + (number + 7) % 20)}x"
        write_note(memory.root, f"n{number}.md", f"Job {number} of the nightly batch runs through {tools}.")
    build()
    before = set(pages())
    memory.capture(write_session(tmp_path, [("user", "hi"), ("run", "cat log"), ("out", "line of a log\n" * 50_000)]))
    build()
    assert len(pages()) <= len(before) + 2
