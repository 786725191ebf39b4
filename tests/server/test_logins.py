"""Users, passwords, tokens and the audit log."""

import re
from concurrent.futures import ThreadPoolExecutor

import adbc_driver_manager as adbc
import psycopg
import pytest

from support.served import PASSWORD, Served
from support.servers import wait_for


def stored_bytes(server):
    return b"".join(file.read_bytes() for file in server.tarn.lake.rglob("*") if file.is_file())


def test_the_first_start_makes_the_only_credential(tarn):
    with Served(tarn, password=None) as server:
        (password,) = re.findall(r"shown only now: (\S{20,})", server.log())
        for guess in ("", "admin"):
            server.fails("SELECT 1", 401, password=guess)
    with Served(tarn, password="ignored") as server:
        assert "admin" not in server.log()
        server.fails("SELECT 1", 401, password="ignored")
        assert server.sql("SELECT current_user", password=password) == [["admin"]]
    assert password.encode() not in stored_bytes(server)


def test_a_refusal_does_not_say_who_exists(server):
    server.sql("CREATE ROLE r; CREATE USER passless")
    names = ("admin", "nobody", "r", "passless", "admin@nowhere")
    assert len({server.fails("SELECT 1", 401, user=name, password="") for name in names}) == 1
    for name in ("admin", "nobody"):
        with pytest.raises(psycopg.OperationalError, match="the user or the password is wrong"):
            server.postgres(name, "wrong")
    with pytest.raises(adbc.Error, match="the user or the password is wrong"):
        server.flight("nobody")


def test_guesses_are_slowed_and_then_refused(server):
    def guess(number):
        return server.http("GET", "/v1/tables", password=str(number)).status_code

    server.add_user("ann")
    assert [guess(number) for number in range(4)] == [401] * 4
    with ThreadPoolExecutor(30) as pool:
        guesses = [pool.submit(guess, number) for number in range(30)]
        wait_for(lambda: any(it.done() and it.result() == 429 for it in guesses) or all(it.done() for it in guesses))
        assert server.sql("SELECT 1", user="ann") == [[1]]
    assert sum(it.result() == 429 for it in guesses) > 15


def test_tokens(on_each_catalog):
    server = on_each_catalog
    server.add_user("ann")
    ((token, name, _),) = server.sql("CREATE TOKEN FOR ann EXPIRES INTERVAL 30 DAY")
    assert server.sql("SELECT current_user", token=token) == [["ann"]]
    assert server.sql("SELECT id, (expires::DATE - current_date) FROM tarn_tokens()", token=token) == [[name, 30]]
    server.fails("SELECT 1", 401, token=token[:-1] + "x")
    for statement in ("CREATE TOKEN", "ALTER USER ann PASSWORD 'mine now'"):
        server.fails(statement, token=token)
    with server.postgres("ann", token) as connection, server.flight(token=token) as flight:
        assert connection.execute("SELECT current_user").fetchall() == [("ann",)]
        assert flight.adbc_get_table_types()
        server.sql(f"REVOKE TOKEN '{token}'")
        with pytest.raises(psycopg.Error, match="revoked"):
            connection.execute("SELECT 1")
        with pytest.raises(adbc.Error, match="revoked"):
            flight.adbc_get_table_types()
    assert token not in repr(server.sql("FROM tarn_audit()"))
    assert token.encode() not in stored_bytes(server)
    ((brief, *_),) = server.sql("CREATE TOKEN EXPIRES INTERVAL 1 SECOND", user="ann")
    wait_for(lambda: server.http("GET", "/v1/tables", token=brief).status_code == 401)
    with pytest.raises(psycopg.OperationalError):
        server.postgres("ann", brief)


@pytest.mark.parametrize(
    "change", ["ALTER USER ann PASSWORD 'other'", f"DROP USER ann; CREATE USER ann PASSWORD '{PASSWORD}'"]
)
def test_open_logins_end_with_their_user_or_password(server, change):
    server.add_user("ann")
    with server.postgres("ann") as connection, server.flight("ann") as flight, flight.cursor() as cursor:
        server.sql(change)
        for run in (connection.execute, cursor.execute):
            with pytest.raises((psycopg.Error, adbc.Error), match="this login has ended"):
                run("SELECT 1")


def test_users_change_their_own_password_and_an_administrator_remains(server):
    server.add_user("ann")
    server.sql("ALTER USER ann PASSWORD ?", "it's new", user="ann")
    assert server.sql("SELECT name, is_admin FROM tarn_users()", user="ann", password="it's new") == [["ann", False]]
    for statement in ("DROP USER admin", "ALTER USER admin NOADMIN"):
        assert "last administrator" in server.fails(statement, 400)
    assert "member of itself" in server.fails("CREATE ROLE a; CREATE ROLE b; GRANT a TO b; GRANT b TO a", 400)


def test_the_audit_log(tarn, catalog):
    with Served(tarn, *catalog) as server:
        server.add_user("ann")
        server.fails("CREATE USER bo PASSWORD 'mistyped' oops", 400)
        server.fails("ATTACH 'postgresql://u:mistyped@127.0.0.1:1/d' AS d (TYPE postgres)")
        server.fails("SELECT 1", 401, user="ann", password="mistyped")
        server.fails("SELECT 1", 401, user="mistyped")
        with server.postgres("ann") as connection:
            connection.execute("SELECT 'é'")
            with pytest.raises(psycopg.Error):
                connection.execute("CREATE DATABASE d")
        tarn("sql", "-c", "GRANT CREATE DATABASE TO ann")
    with Served(tarn) as server:
        events = server.sql("SELECT user_name, event, outcome, protocol, statement FROM tarn_audit() ORDER BY time")
        assert server.sql("SELECT DISTINCT user_name, address FROM tarn_audit()", user="ann") == [["ann", "127.0.0.1"]]
        assert not re.search(f"mistyped|{PASSWORD}", repr(server.sql("FROM tarn_audit()")))
    assert events[1] == ["admin", "grant", "ok", "http", "CREATE USER ann PASSWORD '***'"]
    assert events[4:10] == [
        ["ann", "login", "denied", "http", None],
        [None, "login", "denied", "http", None],
        ["ann", "login", "ok", "postgres", None],
        ["ann", "statement", "ok", "postgres", "SELECT 'é'"],
        ["ann", "statement", "denied", "postgres", "CREATE DATABASE d"],
        ["owner", "grant", "ok", "local", "GRANT CREATE DATABASE TO ann"],
    ]


def test_the_audit_log_names_what_was_read(shop):
    shop.sql(f'SELECT 1 AS token, * /* {"x" * 5000} */ FROM "shop"."cheap"')
    shop.fails("CREATE USER bo IDENTIFIED BY mistyped", 400)
    events = shop.sql("SELECT statement, detail FROM tarn_audit() ORDER BY time DESC LIMIT 2")
    assert events[0][0] == "CREATE USER bo IDENTIFIED BY '***'"
    assert "shop.orders" in events[1][1]


def test_a_good_login_ends_a_tenant_users_delay(server):
    server.sql("CREATE TENANT acme")
    server.add_user("bo", options="TENANT acme")
    for _ in range(4):
        server.fails("SELECT 1", 401, user="bo@acme", password="wrong")
    server.sql("SELECT 1", user="bo@acme")
    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(lambda _: server.sql("SELECT 1", user="bo@acme"), range(12))) == [[[1]]] * 12
