"""Topics: where a job starts, what it does with keys and tombstones, and what it refuses."""

import json

import confluent_kafka
import pytest

from support.feeds import UNCHANGED, debezium, rows, running
from support.servers import PASSWORD


def ingest(tarn, topic, *flags, status=0):
    return tarn("ingest", "t", "--from", topic.url, "--once", *flags, status=status)


def plain(*keys):
    return [(None, json.dumps({"id": key})) for key in keys]


def ids(tarn):
    return [row[0] for row in rows(tarn, columns="id")]


def test_debezium_with_keys_tombstones_and_other_tables(tarn, kafka):
    def message(op, position, key, doc, table="t"):
        fields = [{"field": "id", "type": "int32"}, {"field": "doc", "type": "string"}]
        image = {"before" if op == "d" else "after": {"id": key, "doc": doc}}
        return json.dumps({"schema": {}, "payload": {"id": key}}), debezium(
            op, position, **image, fields=fields, table=table
        )

    topic = kafka.topic()
    topic.send([message("c", 1, 1, "long"), message("c", 2, 2, "b"), message("c", 3, 9, "z", "other")])
    ingest(tarn, topic, "--source-table", "public.t")
    topic.send([message("d", 4, 1, None), ('{"id": 1}', None), message("c", 4, 3, UNCHANGED), ('{"id": 2}', None)])
    ingest(tarn, topic, "--source-table", "public.t")
    assert rows(tarn) == [(2, "b"), (3, "long")]


def test_a_tombstone_deletes_a_plain_row(tarn, kafka):
    topic = kafka.topic()
    topic.send([('{"id": 1}', '{"id": 1, "n": 1}'), ('{"id": 2}', '{"id": 2, "n": 2}'), ('{"id": 1}', None)])
    ingest(tarn, topic, "--input-format", "json")
    assert rows(tarn, columns="*") == [(2, 2)]


@pytest.mark.parametrize(("start", "expected"), [("earliest", [0, 1, 2, 3]), ("latest", [3]), ("0:2", [2, 3])])
def test_where_a_job_starts(tarn, kafka, start, expected):
    topic = kafka.topic()
    topic.send(plain(0, 1, 2))
    ingest(tarn, topic, "--start", start)
    topic.send(plain(3))
    ingest(tarn, topic, "--start", start)
    assert ids(tarn) == expected


def test_a_new_partition_and_the_lag(tarn, kafka):
    topic = kafka.topic()
    topic.send(plain(1))
    with running(tarn, "t", "--from", topic.url) as job:
        job.wait_for_answer("FROM t", "1")
        topic.grow(3)
        topic.send(plain(2), partition=2)
        job.wait_for_answer("SELECT sum(id) FROM t", "3")
        job.wait_for(lambda: ", lag " in job.output())


def test_only_committed_transactions_count(tarn, kafka):
    topic = kafka.topic()
    topic.producer = producer = confluent_kafka.Producer(kafka.client | {"transactional.id": topic.name})
    producer.init_transactions()
    for key, end in ((1, producer.commit_transaction), (2, producer.abort_transaction)):
        producer.begin_transaction()
        topic.send(plain(key))
        end()
    ingest(tarn, topic)
    assert ids(tarn) == [1]


def test_offsets_lost_to_retention_are_an_error(tarn, kafka):
    topic = kafka.topic()
    topic.send(plain(0))
    ingest(tarn, topic)
    topic.send(plain(1, 2))
    topic.forget_before(2)
    assert "partition 0, does not have the job's offset 1" in ingest(tarn, topic, status=1).stderr
    assert "does not have the job's offset 9" in ingest(tarn, topic, "--job", "b", "--start", "9", status=1).stderr
    assert ids(tarn) == [0]


def test_an_unreadable_message(tarn, kafka):
    topic = kafka.topic()
    topic.send([*plain(1), (None, b"\0\xffavro"), *plain(2)])
    for _ in range(2):
        assert f"{topic.name}, partition 0, offset 1: " in ingest(tarn, topic, status=1).stderr
        assert ids(tarn) == [1]
    ingest(tarn, topic, "--dead-letters", "bad")
    assert ids(tarn) == [1, 2]
    assert rows(tarn, "bad", "event") == [("\0\\xFFavro",)]


def test_tls_and_a_password(tarn, kafka):
    topic = kafka.topic()
    topic.send(plain(1))
    settings = f"# the broker's\r\nsasl.username = app\r\nssl.ca.location={kafka.certificate}\r\n"
    (tarn.folder / "client.properties").write_text(settings)
    url = f"kafka://127.0.0.1:{kafka.secure_port}/{topic.name}?security.protocol=SASL_SSL"
    command = ["ingest", "t", "--from", url, "--once", "--kafka-config", "client.properties"]
    command += ["--kafka", "sasl.mechanism=PLAIN", "--password-file", "secret"]
    (tarn.folder / "secret").write_text("hunter2")
    message = tarn.fails(*command)
    assert "authentication" in message.lower() and "hunter2" not in message
    (tarn.folder / "secret").write_text(PASSWORD)
    tarn(*command)
    assert ids(tarn) == [1]


def test_wrong_topics_and_settings(tarn, kafka):
    topic = kafka.topic()
    assert "no.such" in ingest(tarn, topic, "--kafka", "no.such=1", status=1).stderr
    assert "offsets of" in ingest(tarn, topic, "--start", "other,0:1", status=1).stderr
    assert "Unknown topic" in tarn.fails("ingest", "t", "--from", topic.url + "-absent")
