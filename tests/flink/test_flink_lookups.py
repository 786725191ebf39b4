"""Lookup joins in real Flink jobs."""

import itertools

import pytest

from flink_cluster import FlinkError

CACHED = "/*+ OPTIONS('lookup.cache' = 'PARTIAL', 'lookup.partial-cache.max-rows' = '100') */"
SYNC = "/*+ LOOKUP('table' = 'd', 'async' = 'false') */"
RETRY = """/*+ LOOKUP('table' = 'd', 'retry-predicate' = 'lookup_miss', 'retry-strategy' = 'fixed_delay',
    'fixed-delay' = '100ms', 'max-attempts' = '1000') */"""


class Join:
    """A job that reads events from one table, joins each to `d`, and writes the result to another."""

    def __init__(self, flink, on="d.id = e.id", hint="", options="", user="admin"):
        self.flink, self.server, self.numbers = flink, flink.server, itertools.count()
        self.job = flink.start(
            flink.table("events", "n INT, id INT, cell STRING, seen AS PROCTIME()"),
            flink.table("joined", "n INT, id INT, ver BIGINT, cell STRING, tier STRING"),
            f"""INSERT INTO joined SELECT {hint} e.n, d.id, d.ver, d.cell, d.tier
                FROM events e LEFT JOIN d {options} FOR SYSTEM_TIME AS OF e.seen ON {on}""",
            user=user,
        )

    def send(self, *keys):
        numbers = [next(self.numbers) for _ in keys]
        events = [
            f"({n}, NULL, '{key}')" if isinstance(key, str) else f"({n}, {key}, NULL)"
            for n, key in zip(numbers, keys, strict=True)
        ]
        self.server.sql(f"INSERT INTO events VALUES {','.join(events)}")
        return numbers

    def answers(self, numbers):
        where = f"FROM joined WHERE n >= {numbers[0]}"
        self.flink.wait(self.job, lambda: self.server.sql(f"SELECT count(DISTINCT n) {where}"), [[len(numbers)]])
        rows = self.server.sql(f"SELECT n, id, ver, cell, tier {where} AND id IS NOT NULL ORDER BY ALL")
        return [[tuple(row[1:]) for row in rows if row[0] == n] for n in numbers]

    def ask(self, *keys):
        return self.answers(self.send(*keys))

    def comes_to(self, keys, before, after):
        """Each answer is the earlier or the later one, and the later one then stays."""
        __tracebackhide__ = True

        def checked():
            answers = self.ask(*keys)
            assert all(it in pair for it, pair in zip(answers, zip(before, after, strict=True), strict=True)), answers
            return answers

        self.flink.wait(self.job, checked, after)


@pytest.fixture
def dimension(server):
    server.sql("""
        CREATE TABLE d (id INT, ver BIGINT, cell STRING, tier STRING)
            TBLPROPERTIES (primaryKey = 'id', orderingFields = 'ver');
        CREATE TABLE events (n INT PRIMARY KEY, id INT, cell STRING);
        CREATE TABLE joined (n INT, id INT, ver BIGINT, cell STRING, tier STRING);
        INSERT INTO d VALUES (1, 10, 'c1', 'gold'), (2, 10, 'c1', 'gold'), (3, 10, 'c2', 'gold')""")


ONE, TWO, THREE = (1, 10, "c1", "gold"), (2, 10, "c1", "gold"), (3, 10, "c2", "gold")
MOVED, FOUR = (2, 11, "c2", "basic"), (4, 1, "c1", "gold")
BY_ID = [1, 2, 3, 4], [[ONE], [TWO], [THREE], []], [[ONE], [MOVED], [], []], [[], [], [], [FOUR]]
GOLD = [1, 2, 3, 4], [[ONE], [TWO], [THREE], []], [[ONE], [], [], []], [[], [], [], [FOUR]]
BY_CELL = ["c1", "c2", "c9"], [[ONE, TWO], [THREE], []], [[ONE], [MOVED], []], [[FOUR], [], []]


@pytest.mark.usefixtures("dimension")
@pytest.mark.parametrize(
    ("on", "hint", "options", "case"),
    [
        ("d.id = e.id", "", "", BY_ID),
        ("d.id = e.id", SYNC, CACHED, BY_ID),
        ("d.id = e.id AND d.tier = 'gold'", SYNC, "", GOLD),
        ("d.cell = e.cell", "", CACHED, BY_CELL),
    ],
    ids=["async", "sync_cached", "sync_filtered", "async_cached_by_cell"],
)
def test_a_join_follows_updates_deletes_compaction_and_an_overwrite(flink, server, tarn, on, hint, options, case):
    keys, first, second, third = case
    join = Join(flink, on, hint, options)
    for _ in range(3):
        assert join.ask(*keys) == first
    changes = "id,ver,cell,tier,_hoodie_is_deleted\n1,5,c9,basic,false\n2,11,c2,basic,false\n3,11,,,true\n"
    assert server.http("POST", "/v1/tables/d/rows?input_format=csv", data=changes).ok
    join.comes_to(keys, first, second)
    tarn("maintain", "d", "--full")
    assert ["commit"] in server.sql("SELECT action FROM hudi_query_timeline('d')")
    assert join.ask(*keys) == second
    server.sql("INSERT OVERWRITE d VALUES (4, 1, 'c1', 'gold')")
    join.comes_to(keys, second, third)
    flink.wait(join.job, lambda: flink.metric(join.job, "loadCount") > 0, True)
    flink.wait(join.job, lambda: flink.metric(join.job, "hitCount") > 0, bool(options))
    assert flink.cluster.failures(join.job) == []


@pytest.mark.usefixtures("dimension")
def test_a_retry_finds_a_late_row_and_the_job_outlives_the_server(flink, server, tarn):
    join = Join(flink, hint=RETRY, options=CACHED)
    assert join.ask(2) == [[TWO]]
    late = join.send(4)
    flink.wait(join.job, lambda: flink.metric(join.job, "hitCount") > 1, True)
    server.sql("INSERT INTO d VALUES (4, 1, 'c1', 'gold')")
    assert join.answers(late) == [[FOUR]]

    server.kill()
    tarn("sql", "-c", "INSERT INTO d VALUES (2, 11, 'c2', 'basic')")
    server.start()
    assert join.ask(2, 1) == [[MOVED], [ONE]]
    assert flink.cluster.failures(join.job) == []


@pytest.mark.usefixtures("dimension")
def test_a_new_rule_reaches_a_running_jobs_cache(flink, server):
    server.add_user("ann", "SELECT ON d")
    join = Join(flink, options=CACHED, user="ann")
    for _ in range(3):
        assert join.ask(1, 3) == [[ONE], [THREE]]
    server.sql("CREATE POLICY p ON d TO ann USING (cell = 'c1')")
    join.comes_to([1, 3], [[ONE], [THREE]], [[ONE], []])


@pytest.mark.usefixtures("dimension")
def test_mistakes_are_named(flink):
    join = "SELECT d.* FROM (SELECT 1 AS id, PROCTIME() AS seen) e JOIN d FOR SYSTEM_TIME AS OF e.seen ON d.id = e.id"
    for columns, options, message in [
        ("id INT", ", 'lookup.cache' = 'FULL'", "the server holds the full table"),
        ("id INT, cell INT", "", "cell is declared as INT, but the table's is STRING"),
        ("id INT, zone STRING", "", "no top-level column zone"),
        ("id INT, m MAP<INT, INT>", "", "a Hudi map's keys are strings"),
    ]:
        with pytest.raises(FlinkError, match=message):
            flink.run(flink.table("d", columns, options), join)
    with pytest.raises(FlinkError, match="authentication failed"):
        flink.run("SHOW TABLES", user="nobody")
