"""Ordering, deletes and partition values, as a load gives them."""

import csv

import pytest

HEADER = "id,ver,val\n"


@pytest.mark.parametrize("threads", [1, 4])
def test_a_tie_goes_to_the_later_line_and_commit(lake, keyed, threads):
    output = lake.load(HEADER + "1,10,a\n1,12,b\n1,12,c\n1,12,d\n2,5,x\n", *keyed, "--threads", threads)
    assert "read 5, inserted 2, updated 0, deleted 0, superseded 3, rejected 0" in output
    lake.load(HEADER + "2,5,y\n")
    assert lake.rows() == [(1, 12, "d"), (2, 5, "y")]


@pytest.mark.parametrize("memory", ["1GB", "32MB"])
def test_a_tie_goes_to_the_later_block_and_file(lake, keyed, memory):
    lake.write("a.csv", HEADER + "".join(f"{n % 3},1,{n}{'.' * 100}\n" for n in range(150_000)))
    lake.write("b.csv", HEADER + "2,1,last\n")
    lake.run("*.csv", *keyed, "--threads", 4, "--memory", memory)
    assert lake.rows("id, rtrim(val, '.')") == [(0, "149997"), (1, "149998"), (2, "last")]


def test_a_null_ordering_value_is_a_bad_row(lake, keyed):
    lake.load(HEADER + "1,7,new\n", *keyed)
    changes = HEADER + "2,3,ok\n3,,bad\n"
    assert "in.csv, line 3, column ver, key 3:" in lake.refused(changes)
    assert lake.rows() == [(1, 7, "new")]
    lake.load(changes, "--rejects", "bad.csv")
    assert lake.rows() == [(1, 7, "new"), (2, 3, "ok")]
    (reject,) = csv.DictReader((lake.folder / "bad.csv").read_text().splitlines())
    assert (reject["file"], reject["line"], reject["column"], reject["row"]) == ("in.csv", "3", "ver", "3,,bad")


def test_a_delete_competes_on_its_ordering_value(lake, keyed):
    lake.load(HEADER + "1,20,a\n2,20,b\n", *keyed)
    lake.load("id,ver\n1,15\n2,25\n", "--op", "delete")
    assert lake.rows() == [(1, 20, "a")]
    lake.load(HEADER + "1,21,a2\n")
    lake.load(HEADER + "2,22,ghost\n")
    assert lake.rows() == [(1, 21, "a2")]


def test_partition_values_survive_being_folder_names(lake, keyed):
    sites = ["08:30", "A/B", "50%", "x=y", "华东 一区", None, "", "default"]
    fields = ["" if site is None else f'"{site}"' for site in sites]
    for ver in (1, 2):
        rows = "".join(f"{n},{ver},{field}\n" for n, field in enumerate(fields, 1))
        lake.load("id,ver,site\n" + rows, *keyed, "--partition-by", "site")
    assert lake.rows() == [(n, 2, site) for n, site in enumerate(sites, 1)]
    for where, ids in {"= 'A/B'": [(2,)], "= 'A'": [], "IS NULL": [(6,)], "= ''": [(7,)]}.items():
        assert lake.rows("id", "site " + where) == ids


@pytest.mark.parametrize("site", ["../x", "..", "../../../x"])
def test_a_partition_value_cannot_leave_the_table(lake, keyed, site):
    name = lake.write("in.csv", f"id,ver,site\n1,1,{site}\n")
    result = lake.tarn("load", "t", name, *keyed, "--partition-by", "site", status=None)
    outside = [path for path in lake.folder.rglob("*") if not path.is_relative_to(lake.tarn.table_path("t"))]
    assert {path.name for path in outside if path.is_file()} - {"catalog.db"} == {"in.csv"}
    assert lake.rows() == [(1, 1, site)] if result.returncode == 0 else "line 2, column site" in result.stderr


def test_a_delete_needs_only_the_key_and_ignores_other_columns(lake, keyed):
    lake.load("id,ver,val,day\n1,9,5,a\n2,9,6,b\n3,9,7,b\n", *keyed, "--partition-by", "day")
    lake.load("id,val,why\n1,not a number,x\n", "--op", "delete")
    lake.load("2\n", "--op", "delete", "--no-header")
    assert lake.rows() == [(3, 9, 7, "b")]
    assert "key column id is missing" in lake.refused("val\n7\n", "--op", "delete")


def test_the_delete_marker_deletes_and_other_meta_columns_are_dropped(lake, keyed):
    lake.load("_hoodie_commit_time,id,ver,_hoodie_is_deleted\nx,1,1,false\nx,2,1,\nx,3,1,\n", *keyed)
    lake.load("id,ver,_hoodie_is_deleted\n1,2,true\n")
    lake.load("id,ver\n2,2\n")
    assert lake.rows("id, ver, _hoodie_is_deleted") == [(2, 2, None), (3, 1, None)]


def test_overwrites_replace_partitions_or_the_table(lake, keyed):
    lake.load("id,ver,day,val\n1,1,a,x\n2,1,b,x\n", *keyed, "--partition-by", "day")
    lake.load("id,ver,day\n3,1,a\n", "--op", "overwrite")
    assert lake.rows() == [(2, 1, "b", "x"), (3, 1, "a", None)]
    assert "is empty" in lake.refused("", "--op", "overwrite-table")
    lake.load("id,ver,day\n", "--op", "overwrite-table")
    assert lake.rows() == []
