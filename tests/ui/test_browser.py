import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from stare_memory import MemoryStore, Verdict, hookimpl

LEEDS, PORTO = "I live in Leeds.", "I live in Porto now."
PATIENCE = 60_000


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("The browser tests need chromium on PATH.")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    """A page that fails its test if it throws, breaks its policy or asks another host."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 900}), []
    page.set_default_timeout(PATIENCE)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
    yield page
    page.close()
    assert faults == []


def region(page, name):
    return page.get_by_role("region", name=name)


def press(page, group, text, button):
    row = region(page, group).locator(".row", has_text=text)
    row.get_by_role("button", name=button).click()
    expect(row).to_have_count(0)


def test_search_compares_explains_and_opens_a_memory(page, start, ann):
    _, home, flat = ann.remember_many([LEEDS, PORTO, "Signed for the flat by the river."])
    ann.link(home.record.id, "caused_by", flat.record.id)
    page.goto(start().url)
    page.get_by_role("searchbox").fill("Where do I live?")
    page.keyboard.press("Enter")

    for name, mode in (("Flat similarity", "similarity"), ("Stare ranking", "auto")):
        hits = ann.recall("Where do I live?", mode=mode)
        expect(region(page, name).locator(".text")).to_have_text([hit.record.text for hit in hits])
    expect(page.locator(".threads path")).to_have_count(2)
    region(page, "Stare ranking").get_by_text(PORTO).click()
    expect(region(page, "Why it scores").locator(".share")).to_have_count(len(hits[0].why))
    five = ("significance", "temporal", "asymmetry", "relational", "episodic")
    expect(region(page, "Five dimensions").locator("li")).to_have_count(len(five))
    expect(region(page, "Timeline").locator(".text")).to_have_text([LEEDS, PORTO])

    region(page, "Links").get_by_role("link", name="Caused by").click()
    expect(page.locator("aside h2")).to_have_text(flat.record.text)
    page.go_back()
    page.reload()
    expect(page.locator("aside h2")).to_have_text(PORTO)
    assert "token" not in page.url


def test_review_approves_rejects_restores_and_reconfirms(page, start, ann):
    old, _ = (write.record for write in ann.remember_many([LEEDS, PORTO]))
    good, bad = (
        ann.remember(text, role="assistant", kind="procedural").record
        for text in ("Run the tests before a release.", "Answer every email in capitals.")
    )
    ann.remember("My blood type is O negative.", kind="semantic", at="2020-01-01")
    page.goto(start().url)
    page.get_by_role("link", name="Review").click()
    press(page, "Waiting for approval", good.text, "Approve")
    press(page, "Waiting for approval", bad.text, "Reject")
    press(page, "Still true?", "blood type", "Still true")
    press(page, "Recently replaced", LEEDS, "Restore")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    assert ann.get(good.id).confirmed_by == "human-review"
    assert (ann.get(bad.id), ann.get(old.id).status) == (None, "current")


@pytest.mark.parametrize(
    ("button", "status"), [("Replace earlier", "superseded"), ("Keep both", "current")]
)
def test_review_settles_a_doubt(page, start, ann, folder, clock, button, status):
    @hookimpl
    def stare_judge(pairs):
        return [Verdict("doubtful", 0.5, "Hard to say.")] * len(pairs)

    with MemoryStore(folder, plugins=[stare_judge], clock=clock) as unsure:
        old = unsure.namespace("ann").remember_many([LEEDS, PORTO])[0].record
    page.goto(start().url + "&view=review")
    press(page, "Possible conflicts", "Hard to say.", button)
    assert ann.get(old.id).status == status


def test_commitments_are_listed_by_due_date_until_done(page, start, ann):
    due = {"Renew the visa.": "2026-06-01", "Pay Bo.": "2026-03-01", "Call Mum.": "2026-03-04"}
    ann.remember_many({"text": t, "due_at": at, "supersede": False} for t, at in due.items())
    page.goto(start().url + "&view=commitments")
    expect(page.locator("main .text")).to_have_text(sorted(due, key=due.get))
    press(page, "Overdue", "Pay Bo.", "Mark done")
    assert [record.text for record in ann.list() if record.resolved_at] == ["Pay Bo."]


def test_forget_asks_first(page, start, ann):
    id = ann.remember(LEEDS).record.id
    page.goto(f"{start().url}&view=memories&id={id}")
    for answer, left in (("Cancel", 1), ("Forget", 0)):
        page.locator("aside").get_by_role("button", name="Forget").click()
        page.get_by_role("dialog").get_by_role("button", name=answer).click()
        expect(page.locator("main .text")).to_have_count(left)
        assert ann.count() == left
    expect(page.get_by_text("No memory selected")).to_be_visible()


def test_stored_text_stays_text_in_any_namespace(page, start, store):
    markup = '<img src="x" onerror="document.title=1"><script>document.title=1</script>'
    store.namespace("acme", markup).remember(markup, speaker=markup, metadata={markup: markup})
    store.namespace("a").remember(LEEDS)
    page.goto(start(None).url + "&view=memories")
    expect(page.locator("main .text")).to_have_text([LEEDS])
    page.get_by_label("Memory of").select_option(label=f"acme / {markup}")
    page.locator("main .text", has_text="onerror").click()
    expect(page.locator("aside h2")).to_have_text(markup)
    assert page.locator("main img, aside img, body script").count() == 0


def test_an_empty_store_and_a_missing_token_are_explained(page, start):
    url = start(None).url
    page.goto(url.partition("#")[0])
    expect(page.get_by_role("alert")).to_contain_text("stare ui")
    page.goto(url)
    expect(page.get_by_text("This store is empty")).to_be_visible()
