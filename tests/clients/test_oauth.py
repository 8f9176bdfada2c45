"""Official SDKs through the OAuth door, with real Chromium and mail over SMTP."""

import json
import subprocess

import httpx2
import pytest

from tests.clients.node import HERE, node_command
from tests.clients.oauth import sdk_client
from tests.oauthdoor.flow import CALLBACK, CHALLENGE
from tests.oauthdoor.publisher import Publisher
from tests.support.browser import PHONE, ask_for_link, expect, follow, heading, press
from tests.support.certificates import new_certificate
from tests.support.events import next_event, open_socket

pytestmark = pytest.mark.about_another_program


def test_from_stranger_to_connected_agent_and_back(server, live, mailbox, browsers):
    email = f"stranger.{live['email']}"
    laptop = browsers.new()

    ask_for_link(laptop, f"{server.url}/waitlist", email)
    laptop.goto(mailbox.link_for(email))
    laptop.get_by_label("Your name").fill("Stranger")
    press(laptop, "Join the waitlist")
    heading(laptop, "You are on the waitlist")

    admin = browsers.signed_in(server, live["email"])
    admin.goto(f"{server.url}/admin/accounts/waitlistentry/?q={email}")
    admin.check("#action-toggle")
    admin.select_option("select[name=action]", "admit")
    press(admin, "Go")
    invitation = mailbox.link_for(email)

    with sdk_client(f"{server.url}/mcp") as client:
        answer = client.call("list_org_members")
        ask_for_link(laptop, client.page_to_open(), email)

        second_tab = laptop.context.new_page()
        second_tab.goto(mailbox.link_for(email))
        heading(second_tab, "Welcome to Driftline")
        press(second_tab, "Continue")

        heading(laptop, "Back in the client")
        assert "Stranger (you)" in answer.result(60)
        assert client.tokens.access_token.startswith("rift_")

        settings = browsers.new()
        settings.goto(invitation)
        press(settings, "Continue")
        settings.wait_for_url(lambda url: "/link/" not in url)
        settings.goto(f"{server.url}/settings")
        press(settings.get_by_role("listitem").filter(has_text="mcp:Python SDK"), "Revoke")
        expect(settings.locator("#messages")).to_contain_text("revoked")

        answer = client.call("list_org_members")
        ask_for_link(laptop, client.page_to_open(), email)

        phone = browsers.new(**PHONE)
        phone.goto(mailbox.link_for(email))
        phone.get_by_label("Code").fill(laptop.inner_text("#match-code"))
        press(phone, "Continue")

        heading(laptop, "Back in the client")
        assert "Stranger (you)" in answer.result(60)


@pytest.mark.parametrize("where", ["starting browser", "another browser"])
def test_continue_here_with_the_waiting_page_closed(server, live, mailbox, browsers, where):
    with sdk_client(f"{server.url}/mcp") as client:
        answer = client.call("list_projects")

        waiting = browsers.new()
        ask_for_link(waiting, client.page_to_open(), live["email"])
        match_code = waiting.inner_text("#match-code")
        waiting.close()

        page = waiting.context.new_page() if where == "starting browser" else browsers.new()
        page.goto(mailbox.link_for(live["email"]))
        if where == "another browser":
            page.get_by_label("Code").fill(match_code)
        press(page, "Continue")
        follow(page, "continue here")

        assert "mission-control" in answer.result(60)


def test_a_mistyped_address_is_corrected_and_the_link_opened_in_the_waiting_tab(
    server, live, mailbox, browsers
):
    with sdk_client(f"{server.url}/mcp") as client:
        answer = client.call("list_projects")

        page = browsers.new()
        ask_for_link(page, client.page_to_open(), "mistyped@example.com")
        follow(page, "Correct the address")
        assert page.get_by_label("Email address").input_value() == "mistyped@example.com"
        ask_for_link(page, page.url, live["email"])

        page.goto(mailbox.link_for(live["email"]))
        press(page, "Continue")

        heading(page, "Back in the client")
        assert "mission-control" in answer.result(60)


def through_typescript_sdk(page, *arguments):
    command = node_command("with_oauth.js", *arguments)

    with subprocess.Popen(command, cwd=HERE, stdout=subprocess.PIPE, text=True) as node:
        try:
            page.goto(node.stdout.readline())
            press(page, "Continue")
            return json.loads(node.stdout.readline())
        finally:
            node.kill()


@pytest.mark.parametrize("generation", ["v1", "v2"])
def test_typescript_sdk_through_localhost_and_with_a_query(server, live, browsers, generation):
    url = server.url.replace("127.0.0.1", "localhost") + "/mcp?tools=worker"
    seen = through_typescript_sdk(browsers.signed_in(server, live["email"]), url, generation)

    assert seen["token"].startswith("rift_")
    assert "mission-control" in seen["text"]


def test_a_read_only_token_for_one_project(server, live, browsers):
    agent = server.caller(live["apiKey"])
    agent.call("create_project", name="Vault")
    page = browsers.signed_in(server, live["email"], **PHONE)

    with sdk_client(server.url.replace("127.0.0.1", "localhost") + "/mcp?pages=short") as client:
        answer = client.call("list_projects")
        page.goto(client.page_to_open())
        page.get_by_label("Only read").check()
        page.get_by_label("Mission Control").check()
        press(page, "Continue")

        assert "mission-control" in answer.result(60)
        assert "vault" not in answer.result(60)
        assert "limited at consent" in client.call("claim_task").result(60)

    for project in ("vault", "mission-control"):
        agent.new_task(project.title(), projectSlug=project, assigneeId=live["email"])

    with open_socket(server.url, client.tokens.access_token) as socket:
        messages = [next_event(socket)]
        while "error" not in messages[-1]:
            messages.append(next_event(socket, ack=False))

    assert "MC-001" in str(messages[0])
    assert "Vault" not in str(messages)
    assert "read-only" in messages[-1]["error"]


def test_every_sdk_connects_by_a_metadata_document(installation, browsers, tmp_path):
    certificate, email = new_certificate(tmp_path), "admin@example.com"
    installation.set_up("bootstrap", "--email", email)
    installation.serve(SSL_CERT_FILE=str(certificate), WEBHOOK_ALLOWED_NETWORKS="127.0.0.1/32")
    page, url = browsers.signed_in(installation, email), f"{installation.url}/mcp"

    with Publisher(certificate) as publisher:
        with sdk_client(url, client_metadata_url=publisher.url) as client:
            answer = client.call("list_projects")
            page.goto(client.page_to_open())
            press(page, "Continue")
            assert "mission-control" in answer.result(60)

        for generation in ("v1", "v2"):
            seen = through_typescript_sdk(page, url, generation, publisher.url)
            assert "mission-control" in seen["text"]

    page.goto(f"{installation.url}/settings")
    expect(page.get_by_text("mcp:Published Editor")).to_have_count(3)


def test_client_id_outlives_a_restart(installation):
    first = installation.serve()
    registered = httpx2.post(f"{installation.url}/mcp/register", json={"redirect_uris": [CALLBACK]})
    first.stop()
    installation.serve()

    asking = {"response_type": "code", "code_challenge": CHALLENGE, "code_challenge_method": "S256"}
    asking["client_id"] = registered.json()["client_id"]
    assert httpx2.get(f"{installation.url}/mcp/authorize", params=asking).status_code == 200
