"""A small file that would expand without bound is refused before it does."""

import gzip
import io
import sys
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from mlpcore.tables import TableError


def sheet_with(address, value=None, number_format="General"):
    book = openpyxl.Workbook()
    for row in [["a", "b"], *([n, 2 * n] for n in range(28))]:
        book.active.append(row)
    book.active[address] = value
    book.active[address].number_format = number_format
    book.save(file := io.BytesIO())
    return file.getvalue()


def padded_workbook():
    file = io.BytesIO(sheet_with("A1", "a"))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", "")
        archive.getinfo("xl/padding.xml").file_size = 3 << 30
    return file.getvalue()


def constant_parquet():
    block = pa.table({"a": pa.nulls(1 << 25, pa.bool_())})
    with pyarrow.parquet.ParquetWriter(file := io.BytesIO(), block.schema, compression="zstd") as w:
        for _ in range(9):
            w.write_table(block, row_group_size=len(block))
    return file.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_files_past_the_limits_are_refused_within_a_gigabyte(tmp_path, run_python):
    files = {
        "gzip": (gzip.compress(b"1,2\n" * (1 << 22)) * 640, "expands past the limit of 256 MB"),
        "zip": (padded_workbook(), "expands past the limit"),
        "parquet": (constant_parquet(), "expands past the limit"),
        "stray": (sheet_with("Z1048576", "x"), "column Z and row 1048576"),
        "corner": (sheet_with("XFD1048576", 1), "column XFD and row 1048576"),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    script = f"""
        import resource
        from mlpcore.tables import TableError, read_table

        in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + (1 << 30),) * 2)
        for name in {list(files)}:
            try:
                read_table(name)
            except TableError as error:
                print(error)
    """
    for line, (_, message) in zip(run_python(script).splitlines(), files.values(), strict=True):
        assert message in line


def test_a_far_cell_that_is_only_formatted_does_not_count(read):
    assert read(sheet_with("Z1048576", number_format="0.00")).shape == (28, 2)


def test_a_small_file_may_compress_without_limit(read):
    assert len(read(gzip.compress(b"a,b\n" + b"0,0\n" * 100_000))) == 100_000


@pytest.mark.parametrize(
    ("number", "number_format"), [(-1e300, "yyyy-mm-dd"), (1e300, "[h]:mm"), (-1e300, "[h]:mm")]
)
def test_an_absurd_date_is_refused_with_its_cause(read, number, number_format):
    with pytest.raises(TableError, match="formatted as a date"):
        read(sheet_with("A5", number, number_format))


@pytest.mark.parametrize("rows_above", [0, 500])
@pytest.mark.parametrize("cell", ["x" * 50, "x" * 99 + "\n"], ids=["one line", "many lines"])
def test_a_row_past_the_limit_is_refused_with_its_line(read, rows_above, cell):
    text = "a,b\n" + "1,x\n" * rows_above + f'2,"{cell * 200_000}"\n3,y\n'
    with pytest.raises(TableError, match=f"line {rows_above + 2} is longer than the limit of 8 MB"):
        read(text)
