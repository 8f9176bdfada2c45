"""Offline, on a slow line or signed out: no text is lost, and nothing unsaved passes for saved."""

import pytest

from tests.planning.in_browser.steps import card, offline, signed_out, slow
from tests.support.browser import expect, follow, heading, press

pytestmark = pytest.mark.about_another_program

BOARD = "/projects/mission-control/"
DRAFTS = "Object.keys(localStorage).filter((key) => key.startsWith('draft'))"


def told(page, text):
    expect(page.locator("#toasts")).to_contain_text(text)


def test_every_editor_keeps_its_draft_until_it_is_saved(page, agent):
    initiative = agent.new_initiative()
    section = agent.create("create_prd_section", initiativeId=initiative, content="## Old")
    task = agent.new_task(acceptanceCriteriaSections=[{"id": "a"}])
    editors = {
        f"/tasks/{task}/edit": "Description",
        f"/tasks/{task}/criterion/edit?id=a": "Description",
        f"/initiatives/{initiative}/edit": "Description",
        f"/initiatives/{initiative}/sections/new": "Content",
        f"/sections/{section}/edit": "Content",
        f"{BOARD}settings": "Description",
    }

    for number, (url, label) in enumerate(editors.items()):
        text, field = f"Thought {number}", page.get_by_label(label, exact=True)
        page.goto(url)
        field.fill(text)

        with offline(page):
            press(page, "Save")
            told(page, "not saved")
        with signed_out(page):
            press(page, "Save")
            heading(page, "Sign in")

        page.goto(url)
        expect(field).to_have_value(text)
        with page.expect_navigation():
            press(page, "Save")
        expect(page.locator(".prose, .document").get_by_text(text)).to_be_visible()
        assert page.evaluate(DRAFTS) == []


def test_a_draft_outlives_its_tab_and_is_only_its_authors(page, agent, server, live):
    task = agent.new_task(description="One\n\nTwo", status="user-testing")
    invitation = server.set_up(
        "invite", "draft-reader@example.com", "--org", live["organizationId"]
    )
    typed = {"Comment": "A remark", "Your verdict": "Not yet", "Labels": "later"}

    closed = page.context.new_page()
    closed.goto(f"/tasks/{task}/")
    for label, text in typed.items():
        closed.get_by_label(label, exact=True).fill(text)
    closed.close()

    page.goto(f"/tasks/{task}/")
    for label, text in typed.items():
        expect(page.get_by_label(label, exact=True)).to_have_value(text)
    expect(page.locator("#unsaved .note")).to_have_count(3)

    # Someone else signs in, in another tab. The open one starts anew as theirs.
    with signed_out(page):
        other = page.context.new_page()
        other.goto(invitation.split()[-1])
        with page.expect_navigation():
            other.locator(".door .button.primary").click()
        other.close()
        heading(page, "Activity")
        for label in typed:
            expect(page.get_by_label(label, exact=True)).to_have_value("")
        expect(page.locator("#unsaved")).to_be_empty()
        page.goto("about:blank")

    # A colleague's newer labels are not covered by the draft, and a verdict outlives its box.
    agent.call("update_task", taskId=task, labels=["theirs"])
    agent.call("update_task_status", taskId=task, status="in-progress")
    page.goto(f"/tasks/{task}/")
    expect(page.get_by_label("Comment")).to_have_value("A remark")
    expect(page.get_by_label("Labels", exact=True)).to_have_value("theirs")
    expect(page.locator("#unsaved .text")).to_have_text(["later", "Not yet"])
    for _ in typed:
        press(page.locator("#unsaved .note").first, "Discard")
    expect(page.get_by_label("Comment")).to_have_value("")
    assert page.evaluate(DRAFTS) == []

    # A refused draft meets its conflict again, even if it was typed on after the refusal.
    description = page.get_by_label("Description")
    page.goto(f"/tasks/{task}/edit")
    description.fill("Mine\n\nTwo")
    agent.call("update_task", taskId=task, description="Theirs\n\nTwo\n\nThree")
    for text in ["Mine\n\nTwo", "Mine, again\n\nTwo"]:
        page.goto(f"/tasks/{task}/edit")
        expect(description).to_have_value(text)
        with page.expect_navigation():
            press(page, "Save")
        expect(page.locator(".theirs")).to_contain_text("By First agent")
        description.fill("Mine, again\n\nTwo")

    press(page, "Save")
    expect(page.locator("#description .prose p")).to_have_text(["Mine, again", "Two", "Three"])


def test_the_board_and_quick_entry_show_only_what_is_saved(page, agent):
    page.set_viewport_size({"width": 1280, "height": 900})
    page.goto(BOARD)
    expect(page.locator("#column-done header")).to_be_in_viewport(ratio=1)
    quick, titles = page.get_by_label("New task", exact=True), page.locator(".task .title")

    with slow(page):
        quick.press_sequentially("One\nTwo\nTwo\nThr")
    expect(titles).to_have_text(["Two", "Two", "One"])
    expect(quick).to_have_value("Thr")

    # What fails while the next title is being typed waits above the page.
    with slow(page, then="abort"):
        page.keyboard.type("ee\nFour")
    expect(page.locator("#unsaved .text")).to_have_text("Three")
    for trouble, words in [(offline, "not saved"), (signed_out, "signed out")]:
        with trouble(page):
            with page.expect_request(lambda request: request.method == "POST"):
                quick.press("Enter")
            told(page, words)
            expect(quick).to_have_value("Four")

            with page.expect_request(lambda request: request.method == "POST"):
                page.get_by_role("link", name="One", exact=True).press("Shift+ArrowRight")
            expect(page.locator("#column-todo .title")).to_have_text(["Two", "Two", "One"])
            expect(page.locator("#open-MC-001")).to_be_focused()

    quick.press("Enter")
    expect(titles).to_have_count(4)
    press(page, "Put back")
    quick.press("Enter")
    expect(titles).to_have_text(["Three", "Four", "Two", "Two", "One"])
    page.wait_for_function(f"() => !{DRAFTS}.length")
    expect(page.locator("#cut-off")).to_be_hidden()

    # A selection is used up by its move, even before the answer has come.
    with slow(page):
        for keys, status in [(["MC-001", "MC-002"], "done"), (["MC-003", "MC-004"], "blocked")]:
            for key in keys:
                page.get_by_label(f"Select {key}").check()
            page.locator(f"#task-{keys[0]}").drag_to(page.locator(f"#column-{status}"))
    for status in ["done", "blocked"]:
        expect(page.locator(f"#column-{status} .count")).to_have_text("2")
        expect(page.locator(f"#column-{status} .task")).to_have_count(2)

    page.get_by_label("Search").fill("002")
    expect(titles).to_have_text(["Two"])
    follow(page, "List")
    page.get_by_label("Select these 1 of 1").check()
    expect(page.get_by_label("Search")).to_have_value("002")
    page.get_by_label("Search").fill("")
    expect(page.get_by_label("Select these 5 of 5")).not_to_be_checked()

    # A phone opens on the first card, and comes back to where it was.
    page.set_viewport_size({"width": 390, "height": 740})
    page.goto(BOARD)
    expect(card(page, "todo", "MC-005")).to_be_in_viewport(ratio=1)
    follow(page, "One")
    heading(page, "Activity")
    page.go_back()
    expect(card(page, "done", "MC-001")).to_be_in_viewport()


def test_a_task_page_saves_only_what_is_chosen(page, agent):
    task = agent.new_task(status="todo")
    agent.call("claim_task", taskId=task)
    page.goto(f"/tasks/{task}/")
    status, comment = page.get_by_label("Status", exact=True), page.get_by_label("Comment")
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))

    for way_out in ["Escape", "Tab"]:
        for _ in range(3):
            status.press("ArrowDown")
        expect(status).to_have_value("done")
        page.keyboard.press(way_out)
        expect(status).to_have_value("in-progress")
    assert posts == []

    for trouble, words in [(offline, "not saved"), (signed_out, "signed out")]:
        with trouble(page):
            status.select_option("done")
            told(page, words)
            expect(status).to_have_value("in-progress")
            comment.fill(words)
            comment.press("Control+Enter")
            expect(comment).to_have_value(words)

    with slow(page):
        comment.press("Control+Enter")
        page.keyboard.type("And more")
        for key in ["ArrowDown", "ArrowDown", "Enter"]:
            status.press(key)
    expect(page.locator("#review")).to_be_visible()
    expect(page.locator(".timeline .prose")).to_have_text(["signed out"])
    expect(comment).to_have_value("And more")
    assert "blocked" not in page.locator(".timeline").inner_text()

    def top_of(selector):
        return page.locator(selector).bounding_box()["y"]

    verdict = page.get_by_label("Your verdict")
    verdict.fill("Nearly")
    agent.call("update_task_status", taskId=task, status="in-progress")
    expect(status).to_have_value("in-progress")
    expect(verdict).to_be_focused()
    assert top_of("#review") < top_of("#description")

    page.set_viewport_size({"width": 390, "height": 740})
    assert top_of("#review") < top_of("#properties")
