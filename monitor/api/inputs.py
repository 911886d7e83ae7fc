"""A journal wherever a command takes spectra. Its code is imported only once one is given, as that takes a while."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from drivers.files import Source
from drivers.files.text.sheet import Sheet
from models.errors import InputError, counted, listed
from models.optics import Optics
from models.spectrum import Floats, Quantity, SpectraTable, Study
from monitor.journal.store import FILE_NAME, SUFFIXES, opened, seal_of

if TYPE_CHECKING:
    from models.evaluation.replay import Script

ReadFiles = Callable[[list[Source]], SpectraTable]


@dataclass(frozen=True)
class Inputs:
    """What was given as SPECTRA."""

    files: list[Source]
    journal: Path | None
    batches: Sequence[str] = ()
    last: int | None = None
    labels: Path | Sheet | None = None  # the laboratory's table for the files
    quantity: Quantity | None = None
    settings: Path | None = None  # if that is how the journal was named
    cut_settings: Path | None = None  # the same, if they have levels
    archives: Sequence[Path] = ()  # to read together with the journal

    @property
    def paths(self) -> list[Path]:
        """What no output may overwrite."""
        beside = [Path(f"{self.journal}{suffix}") for suffix in ("", "-wal", "-shm")] if self.journal else []
        return [
            path
            for path in (*self.files, *beside, *self.archives, self.settings, self.labels)
            if isinstance(path, Path)
        ]

    @property
    def names(self) -> tuple[str, ...]:
        """For a model's record of what it was made from."""
        given = (self.settings or self.journal, *self.archives, *self.files, self.labels)
        return tuple(Path(str(source)).name for source in given if source)

    @property
    def origin(self) -> str:
        return ", ".join(map(str, self.files[:3])) or str(self.settings or self.journal)

    def each_table(self, read_files: ReadFiles) -> Iterator[tuple[SpectraTable, "Script | None"]]:
        """The files as one table, and then the journal a batch at a time, with its results and its script."""
        if self.files:
            yield read_files(self.files), None
        if self.journal:
            from monitor.journal.archives import opened_with
            from monitor.lab.tables import batch_script, batch_tables, choose_batches, without_archived

            with opened_with(self.journal, self.archives) as db:
                db.execute("BEGIN")  # one view of the journal, though the service goes on writing
                batches, notes = without_archived(db, choose_batches(db, self.batches, self.last), self.batches)
                for batch, table in zip(batches, batch_tables(db, batches, with_rejected=True), strict=True):
                    yield replace(table, notes=(*notes, *table.notes)), batch_script(db, batch)
                    notes = []

    def whole_table(self, read_files: ReadFiles, axis: Floats) -> SpectraTable:
        if not self.journal:
            return read_files(self.files)
        from monitor.lab.tables import one_table

        return one_table(((self.journal, table) for table, _ in self.each_table(read_files)), axis)

    def study(
        self,
        read_files: Callable[[list[Source]], Study],
        targets: Sequence[str],
        optics: Optics | None,
        only_chosen: bool = False,
    ) -> tuple[Study, Optics | None]:
        """What to learn from, and the optical set-up: as stated, or as the journal's batches were recorded.

        With `only_chosen`, no other batch of the journal lends its scans, and those that are named need no results.
        """
        if not self.journal:
            return read_files(self.files), optics
        from monitor.journal.archives import opened_with
        from monitor.lab.study import batch_studies, choose_for_training, one_study
        from monitor.lab.tables import common_optics, without_archived

        with opened_with(self.journal, self.archives) as db:
            labelled, others = choose_for_training(db, self.batches, self.last, only_chosen)
            labelled, left_out = without_archived(db, labelled, self.batches)
            others, also_left_out = without_archived(db, others, self.batches, needed=not labelled)
            optics = common_optics([*labelled, *others], optics)
            studies = [(self.journal, study) for study in batch_studies(db, labelled, others, targets)]
        names = [name for _, study in studies for name in study.results.batch or ()]
        if labelled and not names:
            raise InputError(f"{self.journal}: no sound scan of the chosen batches has a result for {targets[0]}")
        notes = [
            f"From the journal: {counted(len(names), 'sample')} of {listed(names or [batch.name for batch in others])}",
            *left_out,
            *also_left_out,
        ]
        if optics and (self.files or not all(batch.settings["optics"] for batch in labelled)):
            notes.append(f"Spectra that do not state their optical set-up are taken to be {optics} too")
        if self.files:
            studies.append((Path(str(self.files[0])), read_files(self.files)))
        return one_study(studies, notes), optics


def sort_inputs(
    spectra: Sequence[Source],
    labels: Path | Sheet | None = None,
    quantity: Quantity | None = None,
    batches: Sequence[str] | None = None,
    last: int | None = None,
) -> Inputs:
    """A journal is given as its settings file, its state folder or its SQLite file, and may bring its archives."""
    paths = [source for source in spectra if isinstance(source, Path)]
    named = [path for path in paths if path.suffix in (".toml", *SUFFIXES) or (path / FILE_NAME).exists()]
    files = [path for path in spectra if path not in named]
    archives = [path for path in named if _is_archive(path)] if len(named) > 1 else []
    if len(archives) == len(named) > 1:
        raise InputError(f"{named[0]} and {named[1]} are archives: to read them together, give their journal as well")
    named = [path for path in named if path not in archives]
    if len(named) > 1:
        raise InputError(f"{named[0]} and {named[1]} both name a journal: give one, and `batch export` the other")
    if not named:
        if batches or last:
            raise InputError("--batch and --last choose among a journal's batches, but only files were given")
        return Inputs(files, None, labels=labels, quantity=quantity)
    if labels and not files:
        raise InputError(f"a journal keeps its own results: add them with `elucut batch import {labels}`")
    found = find_journal(named[0])
    return replace(
        found, files=files, batches=batches or (), last=last, labels=labels, quantity=quantity, archives=archives
    )


def find_journal(path: Path) -> Inputs:
    """From a state folder, a journal's or an archive's file, or else the settings."""
    if path.is_dir() or path.suffix in SUFFIXES:
        return Inputs([], path / FILE_NAME if path.is_dir() else path)
    from config.settings import load_settings

    settings = load_settings(path)
    return Inputs([], settings.state_dir / FILE_NAME, settings=path, cut_settings=path if settings.cut else None)


def _is_archive(path: Path) -> bool:
    if path.suffix not in SUFFIXES:
        return False
    with opened(path) as db:
        return seal_of(db) is not None
