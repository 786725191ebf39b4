"""Over random views and random changes, each view equals its query, and rewriting changes no answer."""

import os
import random
import subprocess
import time

import pytest

from support import random_views

SEEDS = int(os.environ.get("TARN_TEST_SEEDS") or 6)
VIEWS = 6


def make_views(sql, rng):
    for statement in random_views.create_tables() + [random_views.change(rng) for _ in range(12)]:
        sql(statement)
    views = {"base": (f"SELECT k, g, n, d, f FROM {random_views.rows(rng, 1)}", [])}
    views |= {f"v{i}": random_views.view(rng) for i in range(VIEWS)}
    views["above"] = random_views.view(rng, ("base",))
    for name, (query, _) in views.items():
        sql(f"CREATE MATERIALIZED VIEW {name} AS {query}")
    return views


@pytest.mark.parametrize("seed", range(SEEDS))
def test_each_view_equals_its_query_and_rewriting_changes_no_answer(sql, seed):
    rng = random.Random(seed)
    views = make_views(sql, rng)
    for _ in range(5):
        for _ in range(rng.randint(1, 4)):
            sql(random_views.change(rng))
        stale = rng.choice(list(views.values()))[0]
        assert sql.bag(stale) == sql.recomputed(stale), stale
        assert "full refresh" not in sql.says("REFRESH ALL MATERIALIZED VIEWS")
        for name, (query, others) in views.items():
            right = sql.recomputed(query)
            assert sql.bag(f"FROM {name}") == right, query
            assert sql.bag(query) == right, query
            for other in rng.sample(others, min(3, len(others))):
                assert sql.bag(other) == sql.recomputed(other), f"{other}\nbeside {query}"
    assert [query for query, _ in views.values() if "Uses" not in sql.verdict(query)] == []


@pytest.mark.parametrize("seed", range(max(1, SEEDS // 6)))
def test_a_refresh_can_be_killed_at_any_moment(sql, tarn, seed):
    rng = random.Random(seed)
    views = make_views(sql, rng)
    for _ in range(8):
        before = {name: sql.bag(f"FROM {name}") for name in views}
        for _ in range(4):
            sql(random_views.change(rng))
        command = tarn.command("sql", "-c", "SELECT 1; REFRESH ALL MATERIALIZED VIEWS")
        with subprocess.Popen(command, env=tarn.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as refresh:
            refresh.stdout.read(1)
            time.sleep(rng.random() * 0.15)
            refresh.kill()
        for name, (query, others) in views.items():
            assert sql.bag(f"FROM {name}") in (before[name], sql.recomputed(query)), query
            for asked in [query, *others[:1]]:
                assert sql.bag(asked) == sql.recomputed(asked), asked
        sql(random_views.change(rng))
        sql("REFRESH ALL MATERIALIZED VIEWS")
        for name, (query, _) in views.items():
            assert sql.bag(f"FROM {name}") == sql.recomputed(query), query


def test_refreshes_that_race_apply_each_change_once(sql, tarn):
    rng = random.Random(0)
    views = make_views(sql, rng)
    command = tarn.command("sql", "-c", "REFRESH ALL MATERIALIZED VIEWS;" * 8)
    racers = [subprocess.Popen(command, env=tarn.env, stderr=subprocess.DEVNULL) for _ in range(3)]
    while any(racer.poll() is None for racer in racers):
        sql(random_views.change(rng))
        time.sleep(0.05)
    assert [racer.returncode for racer in racers] == [0, 0, 0]
    sql("REFRESH ALL MATERIALIZED VIEWS")
    for name, (query, _) in views.items():
        assert sql.bag(f"FROM {name}") == sql.recomputed(query), query
