"""Crowds: CrowdFlower (later Figure Eight and Appen), Toloka and Zooniverse."""

from consensus.readers.formats.declaration import TRUE, Format, Unpacked, by_inputs
from consensus.readers.nested import entries, flat
from consensus.readers.options import Options
from consensus.readers.spelling import literal
from consensus.readers.table import Table


def _test_questions(table: Table, options: Options) -> Unpacked:
    """Keep as gold only the answers of test questions that accept just one."""
    for flag in table.like("_golden"):
        for gold in table.like(".+_gold"):
            sure = table.says(flag, TRUE) & table.says(gold, ".*")  # On one line.
            cells = table.cells(gold).where(sure)
            table = table.assign({table.names[gold]: cells.array})
    return table, options


def _inputs(table: Table, options: Options) -> Unpacked:
    return by_inputs(table, options, "INPUT:.*", has_id=bool(table.like(*TOLOKA.item)))


def _tasks(table: Table, options: Options) -> Unpacked:
    """Give each task a column. Its key means something only within its workflow."""
    workflows = table.cells(table.find("workflow_id", "--layout zooniverse"))
    lists = map(entries, table.cells(table.find("annotations", "--layout zooniverse")))
    for column in table.like("subject_data") if options.text is not None else ():
        table = table.beside(map(_subject, table.cells(column)))
    return table.beside(map(_values, workflows, lists)), options


def _subject(cell: object) -> dict:
    """Return the fields of a subject, which are keyed by its id."""
    subjects = literal(cell) if isinstance(cell, str) else cell
    fields = next(iter(subjects.values()), None) if isinstance(subjects, dict) else None
    return flat(fields, "subject_data.") if isinstance(fields, dict) else {}


def _values(workflow: str, annotations: object) -> dict:
    found: dict = {}
    for done in annotations if isinstance(annotations, list) else []:
        if isinstance(done, dict) and "task" in done:
            value, name = done.get("value"), f"{workflow}:{done['task']}"
            found |= _values(workflow, value) or {name: value}  # Tasks may be combined.
    return found


CROWDFLOWER = Format(
    "crowdflower",
    "a CrowdFlower report",
    signature=("_unit_id", "_worker_id"),
    item=("_unit_id",),
    rater=("_worker_id",),
    answers=".*",
    own=r"_.*|orig_.*|.+_gold(_reason)?",
    gold="{}_gold",
    record="_id",
    unusable=(("rejected", "_tainted", TRUE),),
    unpack=_test_questions,
    joined=True,
)
TOLOKA = Format(
    "toloka",
    "a Toloka export",
    signature=("OUTPUT:.*", "ASSIGNMENT:worker_id"),
    item=("ASSIGNMENT:task_id",),
    rater=("ASSIGNMENT:worker_id",),
    answers="OUTPUT:.*",
    gold="GOLDEN:{}",
    unusable=(
        ("skipped", "ASSIGNMENT:status", "skipped|expired|active"),
        ("rejected", "ASSIGNMENT:status", "rejected"),
        ("rejected", "ACCEPT:verdict", "-"),
    ),
    unpack=_inputs,
)
ZOONIVERSE = Format(
    "zooniverse",
    "a Zooniverse export",
    signature=("classification_id", "workflow_id", "annotations", "subject_ids"),
    item=("subject_ids",),
    rater=("user_name",),
    answers=".+:.+",
    own=r"subject_data\..*",
    truth="gold_standard",
    record="classification_id",
    time="created_at",
    unpack=_tasks,
    repeats="first",
)
