import re
import socket
import stat

import httpx2
import pytest

from tests.support.mcp import keys_in


@pytest.mark.starts_empty
def test_first_start_prints_a_key_and_work_survives_a_restart(embedded):
    server = embedded.serve()
    key = re.search(r'/mcp --header "x-api-key: (drift_\w+)"', server.output)[1]
    assert f"{embedded.url}/mcp" in server.output
    assert server.output.startswith("Bringing the database up to date.")

    agent = embedded.caller(key)
    task = agent.new_task("Survive", status="todo", initiativeId=agent.new_initiative())
    for status in ["in-progress", "user-testing", "done"]:
        agent.call("update_task_status", taskId=task, status=status)

    assert "Traceback" not in server.output
    server.kill()
    restarted = embedded.serve()

    assert keys_in(embedded.caller(key).call("search_tasks", query="surv", status="done")) == [task]
    assert "drift_" not in restarted.output
    assert "Bringing" not in restarted.output
    assert "signin_link admin@example.com" in restarted.output
    assert "bootstrap --email admin@example.com" in restarted.output
    assert stat.S_IMODE((embedded.folder / "data/secret-key").stat().st_mode) == 0o600


def test_busy_port_wastes_no_key(embedded):
    with socket.create_server(("127.0.0.1", embedded.port)):
        done = embedded.run("serve", "--port", embedded.port)

    assert done.returncode == 1
    assert "Cannot listen" in done.stderr
    assert "drift_" in embedded.serve().output


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"BASE_URL": "https://plan.example", "DEBUG": "true"}, "DEBUG"),
        ({"BASE_URL": "https://plan.example", "SECRET_KEY": "short"}, "SECRET_KEY"),
        ({"BASE_URL": "plan.example"}, "BASE_URL"),
        ({"RATE_LIMIT": "fast"}, "RATE_LIMIT"),
        ({"WEB_THREADS": "many"}, "WEB_THREADS"),
        ({"DATABASE_URL": "mysql://x"}, "DATABASE_URL"),
    ],
)
def test_bad_settings_stop_the_start_by_name(embedded, settings, named):
    done = embedded.run("serve", "--port", embedded.port, **settings)

    assert done.returncode == 1
    assert done.stderr.startswith(f"Driftline cannot start: {named}")


def test_settings_come_from_dot_env_and_plain_http_warns(embedded):
    (embedded.folder / ".env").write_text("BASE_URL=http://Plan.Example:80/\n")
    output = embedded.serve().output

    assert "http://plan.example/mcp" in output
    assert "Warning: BASE_URL is plain HTTP" in output
    assert "Warning: EMAIL_URL is not set" in output


def test_embedded_mode_is_one_process(embedded):
    assert "needs DATABASE_URL and REDIS_URL" in embedded.run("serve", "--workers", 2).stderr


def test_bootstrap_again_only_issues_a_new_key(server, live):
    again = server.json("bootstrap", "--email", f" {live.pop('email').upper()}")

    assert [name for name in live if live[name] != again[name]] == ["apiKey"]
    for key in (live["apiKey"], again["apiKey"]):
        assert "owner" in server.caller(key).call("get_user", userId=live["userId"])


def test_create_project_and_a_narrowed_agent(server, live):
    organization = ["--org", live["organizationId"]]
    project = server.json("create_project", *organization, "--name", "Web Shop", "--prefix", "shop")
    narrowing = ["--scopes", "projects:view", "--projects", "web-shop"]
    made = server.json("create_agent", *organization, "--name", "Reader", *narrowing)

    reader = server.caller(made["apiKey"])
    assert (project["projectSlug"], project["prefix"]) == ("web-shop", "SHOP")
    assert project["projectId"] in reader.call("get_project", projectSlug="web-shop")
    assert "mission-control" not in reader.call("list_projects")
    assert "Missing scope" in reader.refused("list_tasks")


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [("--scopes", "tasks:view", "Unknown scope"), ("--projects", "nope", "not found")],
)
def test_refused_command_says_why_and_makes_nothing(server, live, option, value, cause):
    done = server.run("create_agent", "--org", live["organizationId"], "--name", "X", option, value)

    assert done.returncode == 1
    assert cause in done.stderr
    assert "2 members" in server.caller(live["apiKey"]).call("list_org_members")


def test_register_key(server, live):
    key = f"mc_{live['agentId']}"
    server.run(
        "register_key", "--org", live["organizationId"], "--agent", live["agentId"], stdin=key
    )

    assert live["agentId"] in server.caller(key).call("get_user", userId="me")


def test_no_file_in_the_working_folder_is_run(installation):
    # Libraries import these if they can.
    for name in ("markdown", "brotli", "simplejson", "chardet"):
        (installation.folder / f"{name}.py").write_text(f"open('{name}.ran', 'w')")

    installation.json("bootstrap", "--email", "a@example.com")
    installation.serve_with_background_work()
    httpx2.get(f"{installation.url}/signin")
    installation.stop()

    assert list(installation.folder.glob("*.ran")) == []


@pytest.mark.starts_empty
def test_migrate_leaves_an_empty_database_alone_if_it_is_only_to_check(embedded):
    assert embedded.run("migrate", "--check").returncode == 1
    assert "not set up" in embedded.run("signin_link", "admin@example.com").stderr
