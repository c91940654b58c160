"""Writes proofs/ again for the rewrites that these pages cite, and then their tables. With --tables, only the tables.

A table stands between two comments. The first names a spec and, after `by`, what the columns vary. Each further line
has a transform, values that pick among its cases, and the words for its row:

    <!-- verdicts of specs/a.spec by OP
    lowering size=32: Clusters of 32
    -->
    <!-- end -->
"""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(Path(__file__).resolve().parent.glob("*.md"))
OPTIONS = ["--out", "proofs", "--force", "--rlimit", "1000000", "--max-size", "25", "--timeout", "300"]
TABLE = re.compile(r"(<!-- verdicts of (\S+)(?: by (\S+))?\n(.*?)-->\n).*?(<!-- end -->)", re.DOTALL)


def cited():
    """The file and the name of each transform that has a row in a table."""
    tables = [found for page in PAGES for found in TABLE.finditer(page.read_text(encoding="utf-8"))]
    return sorted({(table[2], row.partition(": ")[0].split()[0]) for table in tables for row in table[4].splitlines()})


def arguments():
    files, names = (sorted(set(column)) for column in zip(*cited(), strict=True))
    return ["prove", *files, *(f"--only={name}" for name in names), *OPTIONS]


def case(result):
    """The values of its sweep, and its variants."""
    return dict(re.findall(r"[\[,](\w+)=([^,\]]+)", result["name"])) | result["variants"]


def rests_on_lemmas(result):
    return result["verdict"] == "proved" and "obligations" not in result["independent"] and "unsimplified" not in result


def cell(results):
    """Links to the last, which is the largest."""
    if not results:
        return "n/a"
    (verdict,) = {result["verdict"] for result in results}
    words = f"**{verdict}**" if verdict == "refuted" else verdict
    return f"[{words}](../../proofs/{results[-1]['statement']})" + "†" * any(map(rests_on_lemmas, results))


def scope(results):
    said = {}
    for verdict in sorted({result["verdict"] for result in results}):
        sizes = {result["lanes"] for result in results if result["verdict"] == verdict}
        numbers = " and ".join(map(str, sorted(sizes - {"all"})))
        said[verdict] = " or ".join(
            ["for every wave size"] * ("all" in sizes) + [f"at {numbers} lanes"] * bool(numbers)
        )
    if len(set(said.values())) == 1:
        return f"Checked {said.popitem()[1]}."
    return " ".join(f"{verdict.capitalize()} {where}." for verdict, where in said.items())


def table(results, file, by, rows):
    chosen = {}
    for row in rows.splitlines():
        selector, _, words = row.partition(": ")
        name, *picks = selector.split()
        wanted = dict(pick.split("=") for pick in picks).items()
        named = [each for each in results if each["file"] == file and each["name"].partition("[")[0] == name]
        chosen[words] = [each for each in named if wanted <= case(each).items()]
        if not chosen[words]:
            raise LookupError(f"proofs/ has nothing for '{selector}' in {file}")
    shown = [each for found in chosen.values() for each in found]
    columns = list(dict.fromkeys(case(each).get(by) for each in shown))
    lines = [["Rewrite", *(f"`{column}`" if by else "Verdict" for column in columns)], ["---"] * (1 + len(columns))]
    for words, found in chosen.items():
        lines.append([words, *(cell([each for each in found if case(each).get(by) == column]) for column in columns)])
    notes = [scope(shown), f"From [{file}](../../{file})."]
    if any(map(rests_on_lemmas, shown)):
        notes.append("† In some or all cases, another solver [checks only the lemmas](../proofs.md#what-is-trusted).")
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{' '.join(notes)}\n"


def updated(text):
    results = json.loads((ROOT / "proofs/manifest.json").read_text())["results"]
    return TABLE.sub(lambda found: f"{found[1]}\n{table(results, *found.group(2, 3, 4))}\n{found[5]}", text)


if __name__ == "__main__":
    command = [sys.executable, "-m", "smtsem", *arguments(), *sys.argv[1:]]
    if sys.argv[1:] != ["--tables"] and (status := subprocess.run(command, cwd=ROOT).returncode):
        sys.exit(status)
    for page in PAGES:
        page.write_text(updated(page.read_text(encoding="utf-8")), encoding="utf-8")
