"""examples/telecom, from a real PostgreSQL and a folder of call files to its revenue view."""

import json
import shutil
from decimal import Decimal

import pytest
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from support.command import CHECKOUT

EXAMPLES = CHECKOUT / "examples"
SCHEMAS = CHECKOUT.parent / "shared/openlineage"
HEADER = "call_id,version,subscriber_id,kind,started,seconds\n"


@pytest.fixture
def run(tarn, postgres, receiver):
    postgres((EXAMPLES / "telecom-crm.psql").read_text())
    shutil.copytree(EXAMPLES / "telecom", tarn.folder / "telecom")
    flags = ["--param", f"crm={postgres.url}", "--retries", "0"]
    return lambda status=0: tarn("run", "telecom", *flags, env={"OPENLINEAGE_URL": receiver.url}, status=status)


def revenue(tarn):
    query = "SELECT province, sum(revenue) AS fee FROM marts.revenue GROUP BY 1"
    return {row["province"]: row["fee"] for row in tarn.query(query).to_pylist()}


def test_it_follows_its_sources_and_keeps_bad_calls_out(tarn, postgres, run):
    run()
    assert revenue(tarn) == {"north": Decimal("2.50"), "south": Decimal("0.60")}
    postgres("UPDATE subscribers SET province = 'south' WHERE id = 2; INSERT INTO subscribers VALUES (4, 'east', 2)")
    calls = tarn.folder / "telecom/calls"
    (calls / "2.csv").write_text(HEADER + "1,2,1,local,2026-03-01 08:15:00,60\n5,1,4,local,2026-03-02 09:00:00,600\n")
    assert "marts.revenue: incremental refresh" in run().stdout
    expected = {"north": Decimal("2.20"), "south": Decimal("0.70"), "east": Decimal("1.00")}
    assert revenue(tarn) == expected

    (calls / "3.csv").write_text(HEADER + "6,1,9,local,2026-03-03 09:00:00,60\n")
    assert "the check known_caller on detail.calls failed for 1 row" in run(status=1).stderr
    assert revenue(tarn) == expected
    postgres("INSERT INTO subscribers VALUES (9, 'west', 1)")
    run()
    assert revenue(tarn) == expected | {"west": Decimal("0.20")}
    origins = tarn.query("SELECT source, source_column FROM tarn_upstream('marts.revenue', 'revenue') WHERE depth = 3")
    assert {(row["source"].rsplit("/")[-1], row["source_column"]) for row in origins.to_pylist()} == {
        ("calls", "seconds"),
        ("calls", "kind"),
        ("public.plans", "rate"),
    }


@pytest.mark.skipif(not SCHEMAS.is_dir(), reason="OpenLineage's schemas in ../shared are absent")
def test_its_events_are_valid_openlineage(tarn, postgres, run, receiver):
    run()
    postgres("UPDATE plans SET rate = 99")
    run(status=1)
    schemas = [json.loads(file.read_text()) for file in SCHEMAS.glob("*.json")]
    registry = Registry().with_resources((schema["$id"], Resource.from_contents(schema)) for schema in schemas)
    kinds = set()

    def validate(value):
        for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            validate(child)
        if isinstance(value, dict) and (url := value.get("schemaURL") or value.get("_schemaURL")):
            checker = Draft202012Validator.FORMAT_CHECKER
            Draft202012Validator({"$ref": url}, registry=registry, format_checker=checker).validate(value)
            kinds.add(url.partition("#")[0])

    events = [event for _, event in receiver.requests]
    validate(events)
    assert kinds == {schema["$id"] for schema in schemas}
    assert {event["eventType"] for event in events} == {"START", "COMPLETE", "FAIL"}
    assert "not-a-real" not in json.dumps(events)
    (output,) = [it for event in events for it in event.get("outputs", []) if it["name"] == "marts.revenue"]
    (origin,) = output["facets"]["columnLineage"]["fields"]["revenue"]["inputFields"]
    assert (origin["name"], origin["field"]) == ("detail.calls", "fee")
