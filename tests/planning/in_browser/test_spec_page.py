"""A spec reads as a document."""

import base64
import re

import pytest

from tests.cast import PNG
from tests.planning.in_browser.steps import SEND_FILE, signed_out
from tests.support.browser import PHONE, expect, follow, press

pytestmark = pytest.mark.about_another_program

TABLE = f"""## Crossings

| Id | Route | Priority | Owner | Minutes | Depends on | Verification |
| --- | --- | :-: | --- | --: | --- | --- |
| SEA-001 | {"To the island. " * 5} | High | Infrastructure | 45 | Authentication | Inspection |

- [x] Timetable[^source]
- [ ] Valid until <time>
"""
FLOW = f"""## Flow

```mermaid
flowchart LR
  Choose --> Pay
```

```python
def fare({"passenger, " * 20}): ...
```

[^source]: The harbour office.
"""
LINES_OF_TEXT = """(element) => {
  const range = document.createRange();
  range.selectNodeContents(element.lastChild);
  return range.getClientRects().length;
}"""
SCROLLS = "(element) => element.scrollWidth > element.clientWidth"


def write_spec(agent, *contents):
    initiative = agent.new_initiative()
    return initiative, *(
        agent.create("create_prd_section", initiativeId=initiative, content=content)
        for content in contents
    )


def has_loaded(image):
    expect(image).not_to_have_js_property("naturalWidth", 0)


@pytest.mark.parametrize(
    ("scheme", "device"), [("light", {}), ("dark", PHONE)], ids=["desk", "phone"]
)
def test_a_prd_reads_as_a_document(server, live, agent, browsers, scheme, device):
    initiative, crossings, _ = write_spec(agent, TABLE, FLOW)
    how = {"prdSectionId": crossings, "content": "Use a queue."}
    agent.call("create_tech_spec_section", initiativeId=initiative, **how)

    page = browsers.signed_in(
        server, live["email"], base_url=server.url, color_scheme=scheme, **device
    )
    policy = page.goto(f"/initiatives/{initiative}/").headers["content-security-policy"]
    assert "unsafe" not in policy
    has_loaded(page.locator(".diagram img"))
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]

    for word in ("SEA-001", "Infrastructure", "Authentication"):
        assert page.locator("td", has_text=word).evaluate(LINES_OF_TEXT) == 1
    assert "right" in page.locator("td").nth(4).evaluate("(td) => getComputedStyle(td).textAlign")
    assert page.locator("pre", has_text="fare").evaluate(SCROLLS)
    assert page.locator(".scroller").evaluate(SCROLLS) == bool(device)
    expect(page.get_by_role("checkbox", name="Done")).to_be_checked()
    expect(page.get_by_text("Valid until <time>")).to_be_visible()

    tech_spec = page.locator(".document").get_by_text("Use a queue.")
    expect(tech_spec).to_be_hidden()
    press(page, "Tech Spec")
    expect(tech_spec).to_be_visible()
    table = page.locator(".scroller").bounding_box()
    assert (tech_spec.bounding_box()["x"] > table["x"] + table["width"]) == (not device)

    follow(page, "[1]")
    expect(page.locator(":target")).to_contain_text("The harbour office.")


def test_a_live_update_keeps_the_diagram_and_the_readers_place(page, agent):
    filler = "".join(f"Paragraph {number}.\n\n" for number in range(40))
    initiative, section = write_spec(agent, f"## Long\n\n{filler}{FLOW}\n{filler}")
    page.goto(f"/initiatives/{initiative}/")

    diagram = page.locator(".diagram img")
    diagram.evaluate("(image) => { image.isTheSame = true; image.scrollIntoView(); }")
    before = diagram.bounding_box()["y"]

    content = f"## Long\n\nNew.\n\n- And\n- more\n\n{filler}{FLOW}\n{filler}"
    agent.call("update_prd_section", initiativeId=initiative, sectionId=section, content=content)
    expect(page.get_by_text("New.", exact=True)).to_be_attached()

    assert diagram.evaluate("(image) => image.isTheSame")
    assert diagram.bounding_box()["y"] == pytest.approx(before, abs=1)


def test_the_editor_takes_pictures_and_previews_diagrams(page, agent):
    initiative, section = write_spec(agent, "## Sketch\n\n")
    page.goto(f"/sections/{section}/edit")
    text = page.get_by_label("Content")
    text.press("Control+End")

    page.evaluate(SEND_FILE, ["paste", "a.png", base64.b64encode(b"<svg/>").decode()])
    expect(page.locator("#toasts")).to_contain_text("is not a PNG")
    page.evaluate(SEND_FILE, ["paste", "deck plan.png", base64.b64encode(PNG).decode()])
    has_loaded(page.locator(".preview").get_by_alt_text("deck plan"))
    press(page, "Save")
    has_loaded(page.locator("#spec").get_by_alt_text("deck plan"))
    assert len(page.frames) == 1, "Mermaid is loaded only for a diagram"

    page.goto(f"/initiatives/{initiative}/sections/new")
    text.fill("```mermaid\nno such diagram\n```")
    expect(page.locator(".drawing")).to_contain_text("cannot be drawn")
    expect(page.locator(".preview pre")).to_be_visible()

    text.fill('```mermaid\nflowchart LR\nA["<img src=x onerror=alert(1)>"] --> B\n```')
    has_loaded(page.locator(".drawing img"))
    assert page.frames[1].evaluate("origin") == "null"
    assert page.locator("[onerror], svg").count() == 0


RULES = """## Fares

- **FR-001**: A child pays 50 percent.
- **FR-002**: A ticket lasts 90 minutes.
- **FR-003**: Dogs travel free.
"""


def requirements_of(agent, initiative):
    listed = agent.call("list_requirements", initiativeId=initiative)
    return list(dict.fromkeys(re.findall(r"\b[A-Z]+-R\d+", listed)))


def test_planning_from_the_margin(page, agent):
    initiative, _ = write_spec(agent, RULES)
    first, second, third = requirements_of(agent, initiative)
    existing = agent.new_task("Ticket clock")
    page.goto(f"/initiatives/{initiative}/")
    dialog = page.get_by_role("dialog")

    note, rule = page.locator(f"#requirement-{second}"), page.locator("li", has_text="90 minutes")
    assert note.bounding_box()["y"] == pytest.approx(rule.bounding_box()["y"], abs=4)
    assert note.bounding_box()["x"] >= rule.bounding_box()["x"] + rule.bounding_box()["width"]

    press(page, f"{first}: no task")
    press(page, "Make a task")
    expect(page.locator(f"#requirement-{first}")).to_contain_text("under way")

    press(page, f"{second}: no task")
    dialog.get_by_label("Task to link").fill("ZZ-1")
    press(page, "Link a task")
    expect(dialog.get_by_role("alert")).to_contain_text("not found")
    dialog.get_by_label("Task to link").fill(existing)
    with signed_out(page):
        press(page, "Link a task")
        expect(dialog.get_by_role("alert")).to_contain_text("signed out")
    press(page, "Link a task")
    expect(note).to_contain_text(existing)

    follow(page, "1 unplanned")
    expect(page.get_by_text("Dogs travel free.")).to_be_visible()
    expect(rule).to_be_hidden()

    press(page, f"{third}: no task")
    link = dialog.get_by_role("button", name="Copy link").get_attribute("data-copy-link")
    dialog.get_by_label("This text is").select_option("out-of-scope")
    dialog.get_by_label("Reason").fill("Next year")
    press(page, "Mark")
    expect(page.get_by_text("No requirement is in that state.")).to_be_visible()

    page.goto(link)
    expect(page.locator(":target")).to_contain_text("out of scope")
    expect(page.locator("#coverage")).to_contain_text("0 of 2 requirements")


def test_changing_one_number_marks_it_on_one_task(page, agent):
    initiative, section = write_spec(agent, RULES)
    _, timed, _ = (
        agent.new_task(requirementIds=[key]) for key in requirements_of(agent, initiative)
    )

    page.goto(f"/sections/{section}/edit")
    page.get_by_label("Content").fill(RULES.replace("- ", "* "))
    expect(page.locator("#would-drift")).to_have_text("Saving this would drift no task.")
    page.get_by_label("Content").fill(RULES.replace("90", "75"))
    expect(page.locator("#would-drift")).to_have_text(f"Saving this would drift {timed}.")
    press(page, "Save")

    expect(page.locator(".mark.drifted")).to_have_text(f"drifted{timed}")
    page.locator(".mark.drifted a").click()
    expect(page.locator("#drift mark")).to_have_text(["90", "75"])
