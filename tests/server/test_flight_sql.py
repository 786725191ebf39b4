"""Flight SQL, with the ADBC driver and Arrow's own clients."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import adbc_driver_manager as adbc
import pyarrow as pa
import pytest
from pyarrow import flight

from support.served import FOREVER, PASSWORD

ROWS = pa.table(
    {"id": [1, 2], "tags": [["a"], None], "fee": [Decimal("1.50"), None], "at": [datetime(2026, 3, 1, tzinfo=UTC)] * 2}
)


def field(number, data):
    return bytes([number << 3 | 2, len(data)]) + data


def command(query):
    """A short CommandStatementQuery, packed as a protobuf Any."""
    name = b"type.googleapis.com/arrow.flight.protocol.sql.CommandStatementQuery"
    return flight.FlightDescriptor.for_command(field(1, name) + field(2, field(1, query.encode())))


def log_in(server, user="admin"):
    client = flight.connect(server.flight_url)
    return client, flight.FlightCallOptions(headers=[client.authenticate_basic_token(user, PASSWORD)])


def test_queries_and_parameters(shop):
    values = (True, -5, 1.5, "it's", b"\0\\", Decimal("1.25"), date(2026, 3, 1), datetime(2026, 3, 1, 2, 0, 0, 5, UTC))
    with shop.flight() as connection, connection.cursor() as cursor, connection.cursor() as other:
        cursor.execute("USE shop")
        cursor.execute("FROM range(1000000)")
        other.execute("SELECT item, fee FROM orders WHERE id = ?", [1])
        assert other.fetchall() == [("tea", Decimal("1.5"))]
        assert cursor.fetch_arrow_table().num_rows == 1_000_000
        cursor.execute(f"SELECT {', '.join('?' * len(values))}", values)
        assert cursor.fetchall() == [values]
        assert cursor.adbc_execute_schema("FROM orders").names == ["id", "item", "fee", "day"]
        assert cursor.adbc_prepare("FROM orders WHERE id = ? AND day = ?").types == [pa.int64(), pa.date32()]
        with pytest.raises(adbc.Error, match="missing"):
            cursor.execute("FROM missing")
        with pytest.raises(adbc.NotSupportedError, match="commits by itself"):
            cursor.execute("BEGIN")


def test_many_rows_of_parameters_are_one_commit(shop):
    commits = "SELECT count(*) FROM hudi_query_timeline('shop.orders')"
    with shop.flight() as connection, connection.cursor() as cursor:
        cursor.executemany("INSERT INTO shop.orders (id, item) VALUES (?, ?)", [(key, "x") for key in range(3, 1003)])
        assert cursor.rowcount == 1000
        cursor.executemany("UPDATE shop.orders SET item = ? WHERE id = ?", [("a", 3), ("b", 4), ("c", -1)])
        assert cursor.rowcount == 2
        with pytest.raises(adbc.Error, match="convert"):
            cursor.executemany("DELETE FROM shop.orders WHERE id = ?", [("3",), ("x",)])
    assert shop.sql(commits) == [[3]]
    assert shop.sql("SELECT item FROM shop.orders WHERE id IN (3, 4, 5) ORDER BY id") == [["a"], ["b"], ["x"]]


def test_bulk_ingestion(shop):
    with shop.flight() as connection, connection.cursor() as cursor:
        assert cursor.adbc_ingest("t", ROWS, mode="create", db_schema_name="shop") == 2
        with pytest.raises(adbc.Error, match="exists already"):
            cursor.adbc_ingest("t", ROWS, mode="create", db_schema_name="shop")
        with pytest.raises(adbc.Error, match="no table"):
            cursor.adbc_ingest("missing", ROWS, mode="append")
        cursor.adbc_ingest("t", ROWS.select(["fee", "id"]), mode="create_append", db_schema_name="shop")
        assert shop.sql("SELECT count(*), count(tags), sum(fee) FROM shop.t") == [[4, 1, 3]]
        cursor.adbc_ingest("t", ROWS, mode="replace", db_schema_name="shop")
        cursor.execute("FROM shop.t ORDER BY id")
        assert cursor.fetch_arrow_table().to_pylist() == ROWS.to_pylist()
        cursor.adbc_ingest(
            "orders", pa.table({"id": [2, 3], "item": ["new", "new"]}), mode="append", db_schema_name="shop"
        )
    assert shop.sql("SELECT item FROM shop.orders ORDER BY id") == [["tea"], ["new"], ["new"]]


def test_an_ingestion_that_breaks_off_writes_nothing(shop):
    def batches():
        yield pa.record_batch({"id": range(100_000)})
        raise ValueError("the source broke")

    with (
        shop.flight() as connection,
        connection.cursor() as cursor,
        pytest.raises((adbc.Error, ValueError), match="broke"),
    ):
        cursor.adbc_ingest(
            "orders",
            pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches()),
            mode="append",
            db_schema_name="shop",
        )
    shop.process.terminate()
    shop.process.wait()
    assert shop.tarn.query("FROM shop.orders").num_rows == 2


def test_metadata(shop):
    with shop.flight() as connection:
        assert connection.adbc_get_info()["vendor_name"] == "tarn"
        assert connection.adbc_get_table_types() == ["TABLE", "VIEW"]
        assert connection.adbc_get_table_schema("orders", db_schema_filter="shop").field("fee").type == pa.decimal128(
            12, 4
        )
        (catalog,) = connection.adbc_get_objects(db_schema_filter="sh%").read_all().to_pylist()
    (schema,) = catalog["catalog_db_schemas"]
    found = {
        table["table_name"]: (table["table_type"], len(table["table_columns"])) for table in schema["db_schema_tables"]
    }
    assert found == {"cheap": ("VIEW", 2), "orders": ("TABLE", 4)}


def test_pyarrow_and_a_ticket_that_is_its_owners_alone(shop):
    shop.add_user("ann")
    client, login = log_in(shop)
    ticket = client.get_flight_info(command("SELECT item FROM shop.cheap"), login).endpoints[0].ticket
    with pytest.raises(KeyError, match="run the query again"):
        client.do_get(ticket, log_in(shop, "ann")[1]).read_all()
    with pytest.raises(flight.FlightUnauthenticatedError):
        client.do_get(ticket).read_all()
    assert client.do_get(ticket, login).read_all().to_pydict() == {"item": ["tea"]}


def test_arrows_java_client(shop):
    assert shop.java("Flight.java", shop.flight_url, PASSWORD, "FROM shop.cheap") == ["id\titem", "1\ttea"]


def test_a_client_that_gives_up_stops_its_query(server):
    with server.flight() as connection, connection.cursor() as cursor, ThreadPoolExecutor() as pool:
        running = pool.submit(cursor.execute, FOREVER)
        server.wait_until_running(1)
        while not running.done():
            cursor.adbc_cancel()
        assert isinstance(running.exception(), adbc.Error)
        server.wait_until_running(0)


def test_a_setting_that_no_longer_holds_is_forgotten(shop):
    with shop.flight() as connection, connection.cursor() as cursor:
        cursor.execute("SET VARIABLE v = ?", [7])
        cursor.execute("USE shop")
        shop.sql("DROP DATABASE shop CASCADE")
        with pytest.raises(adbc.Error, match="no longer holds"):
            cursor.execute("SELECT 1")
        cursor.execute("SELECT getvariable('v')")
        assert cursor.fetchall() == [(7,)]
