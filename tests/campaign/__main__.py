"""The long mode: `python -m tests.campaign --seeds 0:20000 --log FILE`. See docs/testing.md."""

import gc
import json
import sys
import time
import traceback
from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path

import click

from tests.campaign import checks, pairs

VERDICTS = ("proved", "vacuous", "refuted", "bounded", "unknown", "unsupported")
METHODS = ("induction", "size-free", "near the change", "arithmetic abstracted", "one lane", "per lane", "normal forms")


def record(pair, timeout):
    started = time.process_time()
    try:
        found = checks.examine(pair, timeout)
    except Exception:
        found = checks.Findings(wrong=[traceback.format_exc(limit=-4)])
    seconds = round(time.process_time() - started, 3)
    return {"seed": pair.seed, "family": pair.family, "seconds": seconds, **asdict(found)}


def table(title, rows):
    click.echo(f"\n{title:28}" + "".join(f"{verdict:>12}" for verdict in VERDICTS))
    for name, counts in sorted(rows.items()):
        click.echo(f"{name:28}" + "".join(f"{counts[verdict]:12}" for verdict in VERDICTS))


def summarise(records):
    families, kinds, totals = defaultdict(Counter), defaultdict(Counter), Counter()
    for each in records:
        answers = [checks.Answer(*answer) for answer in each["answers"]]
        # A pair counts under the best answer that it got, at whatever size.
        verdicts = {answer.verdict for answer in answers if answer.check != "against itself"}
        best = next((verdict for verdict in ("refuted", *VERDICTS) if verdict in verdicts), "unknown")
        for name in (each["family"], each["family"].partition(",")[0], "all"):
            families[name][best] += 1
        for answer in answers:
            kinds[answer.check][answer.verdict] += 1
            if answer.check != "against itself" and answer.verdict in checks.DECIDED:
                totals["verdicts compared with enumeration"] += _is_enumerated(each, answer.lanes)
                totals.update(f"proofs by {m}" for m in METHODS if answer.verdict == "proved" and m in answer.method)
        totals["worlds in which proofs were attacked"] += each["attacks"]
        totals["worlds in which the executors were compared"] += each.get("agreements", 0)
    table("Pairs", families)
    table("Checks", kinds)
    click.echo("\n" + "\n".join(f"{count:10} {name}" for name, count in sorted(totals.items())))
    wrong = [each["seed"] for each in records if each["wrong"]]
    minutes = sum(each["seconds"] for each in records) / 60
    click.echo(f"\n{len(records)} pairs in {minutes:.1f} CPU minutes; {len(wrong)} wrong {wrong or ''}")
    if not any(families["all"][verdict] for verdict in checks.DECIDED):
        click.echo("No pair was decided, so this run shows nothing.")
        return True
    return bool(wrong)


def _is_enumerated(each, lanes):
    return any(truth and (lanes is None or int(size) == lanes) for size, truth in each["truths"].items())


@click.command()
@click.option("--seeds", default="0:200", metavar="FROM:TO", help="The seeds, without the last.", show_default=True)
@click.option("--family", type=click.Choice(list(pairs.FAMILIES)), help="Make every pair in this one way.")
@click.option("--timeout", default=0.25, help="Seconds for each verdict.", show_default=True)
@click.option("--log", type=click.Path(path_type=Path), help="Append each result here, and skip the seeds that it has.")
def main(seeds, family, timeout, log):
    """Looks for wrong verdicts on generated pairs. Exits with 1 if it finds one, or if it decides no pair."""
    lines = log.read_text().splitlines() if log and log.exists() else []
    known = {each["seed"]: each for each in map(json.loads, lines)}
    gc.set_threshold(50_000)
    records = []
    for seed in range(*map(int, seeds.split(":"))):
        if (each := known.get(seed)) is None:
            pair = pairs.pair(seed, family)
            each = record(pair, timeout)
            if each["wrong"]:
                click.echo("\n".join([str(pair), *each["wrong"], ""]))
            if log:
                with log.open("a") as file:
                    file.write(json.dumps(each) + "\n")
        records.append(each)
    sys.exit(summarise(records))


if __name__ == "__main__":
    main()
