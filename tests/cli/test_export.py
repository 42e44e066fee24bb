"""`tunefork export`: what other tools need of the files, and that importing one loses nothing."""

import csv
import gzip
import io
import json
import random

import pytest

TEXTS = ["=1+1", "@x", "-y", "'q", "a,b;c", 'say "hi"', "1.50", "1,5", "True", "", " a ", "é\n\t€"]
INVALIDITIES = ["correct"] * 5 + ["compile", "runtime", "timeout", "correctness", "constraints"]


def random_result(rng, index, integers_only, objective):
    kinds = [rng.choice(TEXTS), rng.random() * 10 ** rng.randint(-9, 20), rng.random() < 0.5, 2.0]
    value = rng.randint(-(2**62), 2**62) if integers_only else rng.choice(kinds)
    invalidity = rng.choice(INVALIDITIES) if index else "correct"
    result = {
        "configuration": {"index": index, "size": value},
        "invalidity": invalidity,
        "correctness": int(invalidity == "correct"),
        "times": {"compilation_time": rng.uniform(1, 900), "runtimes": []},
        "measurements": [{"name": "log", "value": rng.choice(TEXTS) + "!", "unit": ""}],
        "objectives": [objective],
        "timestamp": f"2024-05-01 10:00:{index:02}.250000+00:00",
    }
    if invalidity == "correct":
        result["times"]["runtimes"] = [rng.random() for _ in range(rng.randint(0, 4))]
        names = ["time", "score", "power", "device", "dram__sectors_read.sum"]
        result["measurements"] += [{"name": n, "value": rng.random(), "unit": ""} for n in names]
    return result


def essence(results):
    """Results with their measurements by name, and with True told from 1 and 2.0 from 2."""
    return [
        result
        | {
            "configuration": json.dumps(result["configuration"]),
            "measurements": {item["name"]: item["value"] for item in result["measurements"]},
        }
        for result in results
    ]


def import_results(tunefork, results, *flags):
    (tunefork.folder / "in.json").write_text(json.dumps({"results": results}))
    tunefork("import", "in.json", "--kernel", "k", "--device", "GPU <é>", "--size", "8x4", *flags)


def through(tunefork, format_name):
    """The database as T4, after it has been exported in that format and imported elsewhere."""
    tunefork("export", "--format", format_name, "--output", "out.gz")
    assert gzip.decompress((tunefork.folder / "out.gz").read_bytes())
    tunefork("import", "out.gz", "--db", "second.db")
    return json.loads(tunefork("export", "--format", "t4", "--db", "second.db").stdout)


def check_identity(again):
    ours = again["metadata"]["tunefork"]
    assert (ours["kernel"], ours["device"]["name"], ours["size"]) == ("k", "GPU <é>", [8, 4])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("format_name", ["t4", "cache", "csv"])
def test_full_formats_lose_nothing(tunefork, format_name, seed):
    rng = random.Random(seed)
    objective = ["time", "score"][seed % 2]
    results = [random_result(rng, i, False, objective) for i in range(50)]
    import_results(tunefork, results, *["--minimize"][: seed // 2])
    again = through(tunefork, format_name)
    check_identity(again)
    assert again["metadata"]["tunefork"]["maximize"] == (seed == 1)
    if format_name == "csv":  # It holds the time since the start, but no date.
        for result in results + again["results"]:
            del result["timestamp"]
    assert essence(again["results"]) == essence(results)


@pytest.mark.parametrize("format_name", ["clblast", "wisdom"])
def test_formats_of_times_keep_every_correct_time(tunefork, format_name):
    rng = random.Random(7)
    results = [random_result(rng, i, format_name == "clblast", "time") for i in range(50)]
    import_results(tunefork, results)
    again = through(tunefork, format_name)
    check_identity(again)

    def times(results):
        correct = [result for result in essence(results) if result["invalidity"] == "correct"]
        return [(result["configuration"], result["measurements"]["time"]) for result in correct]

    assert times(again["results"]) == times(results)


def test_t4_passes_the_published_schema(tunefork, shared):
    jsonschema = pytest.importorskip("jsonschema")
    rng = random.Random(1)
    import_results(tunefork, [random_result(rng, i, False, "time") for i in range(50)])
    schema = json.loads((shared / "formats" / "schemas" / "t4-results-schema.json").read_text())
    jsonschema.validate(json.loads(tunefork("export", "--format", "t4").stdout), schema)


def test_a_cache_comes_back_as_kernel_tuner_wrote_it(tunefork, shared):
    original = shared / "formats" / "cache" / "vector_add_no_problem_size.json"
    tunefork("import", original)
    text = tunefork("export", "--format", "cache").stdout
    assert text.endswith("}\n}") and list(json.loads(text))[-1] == "cache"
    assert json.loads(text) == json.loads(original.read_text()) | {"objective": "time"}


def test_clblast_output_comes_back_with_its_header(tunefork, shared):
    original = shared / "clblast" / "tuner" / "adreno730" / "clblast_xdot_1_32.json"
    tunefork("import", original)
    before = json.loads(original.read_text())
    after = json.loads(tunefork("export", "--format", "clblast").stdout)
    for header in before, after:
        header["best_parameters"] = sorted(header["best_parameters"].split())
    assert after == before


def test_clblast_output_spells_the_device_as_clblast_does(tunefork):
    results = [{"configuration": {"A": 1}, "invalidity": "correct", "times": {"runtimes": [1]}}]
    import_results(tunefork, results, "--vendor", "NVIDIA Corporation", "--architecture", "sm_90")
    header = json.loads(tunefork("export", "--format", "clblast").stdout)
    assert [header[f"clblast_device_{key}"] for key in ("vendor", "architecture")] == [
        "NVIDIA",
        "SM9.0",
    ]


def test_no_cell_is_a_formula(tunefork):
    results = [
        {"configuration": {"=name": text}, "invalidity": "compile"}
        for text in ["=1+1", "+a", "-a", "@a", "\t=a"]
    ]
    import_results(tunefork, results, "--name", "=cmd|x")
    rows = list(csv.reader(io.StringIO(tunefork("export", "--format", "csv").stdout)))
    assert len(rows) == 6
    assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@\t"))]


@pytest.fixture
def two_devices(tunefork):
    rows = "a,time_ms,status,device\n1.5,2,correct,X\n1.5,4,correct,X\n1.5,3,correct,Y\n"
    (tunefork.folder / "in.csv").write_text(rows)
    tunefork("import", "in.csv", "--name", "k")
    return tunefork


def test_a_format_of_one_device_asks_which(two_devices):
    refusal = two_devices("export", "--format", "t4", status=2).stderr
    assert "several devices" in refusal and "on X" in refusal and "on Y" in refusal
    chosen = json.loads(two_devices("export", "--format", "cache", "--device", "Y").stdout)
    assert chosen["cache"]["1.5"]["time"] == 3
    two_devices("export", "--format", "t4", "--device", "Z", status=1)


def test_repeats_appear_only_in_the_history(two_devices):
    assert len(two_devices("export", "--format", "wisdom").stdout.splitlines()) == 1 + 2
    assert len(two_devices("export", "--format", "csv", "--history").stdout.splitlines()) == 1 + 3


def test_a_header_and_flags_carry_the_best_configuration(two_devices):
    flags = two_devices("export", "k", "--format", "flags", "--device", "X").stdout
    assert flags.split() == ["-Da=1.5"]
    two_devices("export", "--format", "header", "--prefix", "mine", "--output", "tuned.h")
    assert "mine_lookup" in (two_devices.folder / "tuned.h").read_text()


def test_a_failed_export_leaves_files_as_they_were(two_devices):
    kept = two_devices.folder / "kept.json"
    kept.write_text("precious")
    flags = ["--format", "clblast", "--device", "X", "--output", kept]
    assert "only integers" in two_devices("export", *flags, status=2).stderr
    assert kept.read_text() == "precious" and not list(two_devices.folder.glob("*.part"))
    refusal = two_devices("export", "--format", "csv", "--output", two_devices.db, status=2)
    assert "the database itself" in refusal.stderr
    assert "no format 'xml'" in two_devices("export", "--format", "xml", status=2).stderr


KERNEL = """
extern "C" float scale(float *x) {
    x[0] *= FACTOR;
    return FACTOR;
}
"""


def test_kernel_tuner_resumes_from_a_cache_and_appends_to_it(tunefork, monkeypatch):
    kernel_tuner = pytest.importorskip("kernel_tuner")
    numpy = pytest.importorskip("numpy")
    monkeypatch.chdir(tunefork.folder)

    def tune(factors, cache):
        arguments = [numpy.ones(4, numpy.float32)]
        results, _ = kernel_tuner.tune_kernel(
            "scale", KERNEL, 4, arguments, {"FACTOR": factors}, lang="C", cache=cache, quiet=True
        )
        return {result["FACTOR"]: result.get("time") for result in results}

    tune([1], "first.json")
    device = json.loads((tunefork.folder / "first.json").read_text())["device_name"]
    (tunefork.folder / "in.csv").write_text("FACTOR,time_ms,status\n1,0.125,correct\n2,,wrong\n")
    tunefork("import", "in.csv", "--kernel", "scale", "--device", device, "--size", 4)
    tunefork("export", "--format", "cache", "--output", "ours.json")
    times = tune([1, 2, 3], "ours.json")
    assert (times[1], times[3]) == (0.125, 3) and times.get(2) != 2
    found = tunefork.json("import", "ours.json")["files"][0]
    assert (found["records"], found["failed"], found["warnings"]) == (3, 1, [])
