"""Working without the mouse, and hearing of changes."""

import pytest

from tests.support.browser import expect, heading, press

pytestmark = pytest.mark.about_another_program

BOARD = "/projects/mission-control/"


def test_twenty_tasks_are_reviewed_without_the_mouse(page, agent):
    keys = [agent.new_task(f"Work {number}.", status="user-testing") for number in range(20)]
    page.goto("/")
    page.keyboard.type("gr")

    def arrive_at(number):
        heading(page, f"Work {number}.")
        page.wait_for_load_state()

    for key, number in [("j", 0), ("k", 1)]:
        arrive_at(number)
        page.keyboard.press(key)

    for number in range(20):
        arrive_at(number)
        if number % 5:
            page.keyboard.press("a")
        else:
            page.keyboard.type("sjust a bit slow")
            page.keyboard.press("Control+Enter")

    expect(page.get_by_text("Nothing is waiting for your review.")).to_be_visible()
    assert "just a bit slow" in agent.call("get_task", taskId=keys[5])
    for status, count in [("done", 16), ("todo", 4)]:
        assert agent.call("list_tasks", status=status).count("| Work") == count


def test_the_palette_finds_things_and_runs_actions(page, agent):
    key = agent.new_task("Refund by card")
    page.goto("/")

    def choose(words):
        page.wait_for_load_state()
        page.keyboard.press("Control+k")
        page.keyboard.type(words)
        page.keyboard.press("Enter")

    choose("refund")
    heading(page, "Refund by card")
    choose("priority crit")
    expect(page.get_by_text("changed the priority from medium to critical")).to_be_visible()
    choose("mission board")
    expect(page.locator(f"#task-{key}")).to_be_visible()

    page.wait_for_load_state()
    page.keyboard.press("?")
    heading(page, "Keyboard shortcuts")


def test_selected_tasks_are_edited_together(page, agent):
    keys = [agent.new_task() for _ in range(3)]
    page.goto(BOARD)
    for key in keys[:2]:
        page.get_by_label(f"Select {key}").check()

    page.get_by_text("Edit…").click()
    page.get_by_label("Add labels").fill("launch")
    page.keyboard.press("Enter")
    expect(page.locator("#column-backlog .tag")).to_have_count(2)

    page.get_by_label(f"Select {keys[2]}").check()
    press(page.locator("#bulk"), "Delete")
    expect(page.locator(".task")).to_have_count(2)


def test_a_page_hears_of_news_and_of_the_end_of_its_session(page, agent):
    # With its clock stopped, the page cannot be asking by itself.
    page.add_init_script("window.setInterval = () => {}")
    page.goto(BOARD)
    for _ in range(2):
        expect(page.locator(f"#task-{agent.new_task()}")).to_be_visible()

    page.context.clear_cookies()
    agent.new_task()
    expect(page.get_by_role("alert")).to_contain_text("You are signed out")


def test_without_a_socket_the_page_asks_by_itself(page, agent):
    page.route_web_socket("**/ws/pages*", lambda socket: socket.close())
    page.goto(BOARD)
    expect(page.locator(f"#task-{agent.new_task()}")).to_be_visible()
