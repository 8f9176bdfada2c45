"""Accounts on a running server."""

import re
import socket
import subprocess

import httpx2
import pytest

from tests.support.browser import expect, follow, heading, press
from tests.support.forms import submit
from tests.support.installation import installed
from tests.support.mail import Mailbox, link_in
from tests.support.services import wait_until


@pytest.mark.same_on_both_databases
def test_first_start_prints_a_link_that_signs_in(embedded):
    link = re.search(r"Sign in: +(\S+)", embedded.serve().output)[1]

    with httpx2.Client() as client:
        submit(client, link)
        assert client.get(f"{embedded.url}/admin/").status_code == 200


def test_page_answers_while_mail_hangs_and_the_mail_outlives_a_crash(tmp_path):
    mailbox = Mailbox()

    with installed(tmp_path, EMAIL_URL=mailbox.url) as installation, httpx2.Client() as client:
        installation.json("bootstrap", "--email", "a@example.com")
        installation.serve_with_background_work()

        # This server connects and never speaks, so the answer cannot have waited for it.
        with socket.create_server(("127.0.0.1", mailbox.port)) as silent:
            answer = submit(client, f"{installation.url}/signin", email="a@example.com")
            assert "Check your mail" in answer.text

            silent.settimeout(60)
            silent.accept()[0].close()

        wait_until(lambda: "was not sent" in installation.logs, "the failed attempt")
        for process in installation.processes:
            process.kill()

        with mailbox:
            installation.serve_with_background_work()
            link = mailbox.link_for("a@example.com")

        assert client.post(link).status_code == 403
        assert submit(client, link).status_code == 302
        assert link.rpartition("/")[2] not in installation.logs


@pytest.mark.parametrize(("proxies", "last_status"), [("127.0.0.0/8", 200), ("192.0.2.0/24", 429)])
def test_forwarded_address_counts_only_from_a_trusted_proxy(installation, proxies, last_status):
    installation.serve(TRUSTED_PROXIES=proxies, MAIL_RATE_PER_CLIENT="1/1000d")

    def status(forwarded_for):
        with httpx2.Client() as client:
            headers = {"X-Forwarded-For": forwarded_for}
            url = f"{installation.url}/signin"
            return submit(client, url, headers, email="a@example.com").status_code

    assert status("198.51.100.1") == 200
    assert status("203.0.113.9, 198.51.100.1") == 429
    assert status("198.51.100.2") == last_status


def test_invite_command_mails_and_prints_one_link(server, live, mailbox):
    email = f"guest.{live['email']}"
    printed = server.run("invite", email, "--org", live["organizationId"]).stdout.strip()

    assert link_in(mailbox.take(email)) == printed
    assert "has an account" in server.run("invite", live["email"]).stderr
    assert "has no account" in server.run("signin_link", "nobody@example.com").stderr


def test_an_owner_builds_a_team_and_connects_an_agent(server, live, mailbox, browsers):
    guest_email = f"guest.{live['email']}"
    owner = browsers.signed_in(server, live["email"])

    owner.goto(f"{server.url}/settings/teams")
    owner.get_by_label("Name").fill("Harbor")
    press(owner, "Create team")
    owner.get_by_label("Email address").fill(guest_email)
    press(owner, "Invite")

    guest = browsers.new()
    guest.goto(mailbox.link_for(guest_email))
    guest.get_by_label("Your name").fill("Guest")
    press(guest, "Continue")
    expect(guest.locator("header summary").first).to_have_text("Harbor")

    follow(owner.get_by_role("navigation", name="Settings"), "Agents")
    follow(owner, "New agent")
    owner.get_by_label("Name").fill("Builder")
    press(owner, "Create agent")
    heading(owner, "The new key of Builder")

    curl_line = owner.locator("pre", has_text="curl ").text_content()
    assert "create_task" in subprocess.check_output(["sh", "-c", f"{curl_line} -s"], text=True)
    assert "| Guest |" in server.caller(owner.inner_text("#key")).call("list_org_members")
