"""Label every row on the workers, which write the rows out themselves."""

import os
from dataclasses import replace
from pathlib import Path

from kinfold.study.assign import Assignable, Tally, label_batch
from kinfold.study.atomic import part_name
from kinfold.study.intake import Intake, read_options
from kinfold.study.options import Options
from kinfold.study.our_columns import with_inputs_restored
from kinfold.study.progress import Progress
from kinfold.study.scheduled.dataset import Dataset, Partition, Reader, numbered_as
from kinfold.study.scheduled.labels import Labels
from kinfold.study.scheduled.scratch import Scratch, write_parquet
from kinfold.study.scheduled.workers import connected
from kinfold.table.source import ReadOptions, Table


def reader_of(dataset: Dataset, sample: Table, intake: Intake, options: Options) -> Reader:
    portable = replace(options, scheduler=None, previous=None)
    return Reader(dataset.name, dataset.schema, sample.clues, intake.reader(portable))


def label_all(dataset: Dataset, reader: Reader, model: Assignable, options: Options) -> tuple[Labels, Tally]:
    workers, partitions = dataset.workers, dataset.partitions(len(model.encoding.feature_names))
    folder, total = workers.scratch.folder("labels"), Tally()
    shared = reader, model, read_options(options), folder
    for tally in workers.map("Labelling every row", _label, partitions, *shared):
        total.add(tally)
    return Labels(workers.scratch, folder, len(partitions), model.names), total


def _label(
    partition: Partition, reader: Reader, model: Assignable, reading: ReadOptions, folder: Path
) -> Tally:
    with numbered_as(partition.positions):
        rows, tally = label_batch(model, reader.read(partition), reading)
    write_parquet(rows.frame, folder / part_name(partition.number))
    return tally


def assign_all(
    model: Assignable,
    source: str | os.PathLike[str],
    options: Options,
    scratch: Scratch,
    progress: Progress,
) -> tuple[Labels, Tally]:
    reading = read_options(options)
    with connected(options.scheduler, scratch, progress) as workers:
        dataset = Dataset.open(source, reading, workers)
        sample = dataset.sample(options.seed)
        table = dataset.table(sample)
        reader = reader_of(dataset, table, model.intake, options)
        # Whether the columns are there and can be read is judged on the whole table, not on each part.
        shaped = reader.shape(table)
        model.intake.check_joined(model.encoding, shaped, options)
        with numbered_as(sample.positions):
            model.encoding.parse(with_inputs_restored(shaped), reading)
        labels, tally = label_all(dataset, reader, model, options)
    tally.said += dataset.notes
    return labels, tally
