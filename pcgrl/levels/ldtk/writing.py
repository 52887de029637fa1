"""Writes levels into an LDtk project: a new one, or the user's own, which loses nothing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from pcgrl.core import InputError, Level, Problem, Size
from pcgrl.levels.formats import Entry, Format, LevelFile
from pcgrl.levels.ldtk import definitions
from pcgrl.levels.ldtk.copies import check_copy_may_replace, marked_as_copy
from pcgrl.levels.ldtk.editing import ProjectEditor
from pcgrl.levels.ldtk.project import Project
from pcgrl.levels.ldtk.reading import read_ldtk
from pcgrl.levels.ldtk.rooms import project_of
from pcgrl.levels.ldtk.saving import files_listed_by, remove_unlisted
from pcgrl.levels.tiled.files import damage_as_error, errors_in
from pcgrl.problems.assembly.game import rooms_of
from pcgrl.system.claims import Claim, Snapshot, is_same_file

MAX_LEVELS = 10_000  # the project's file lists them all, in up to 64 MiB


class LdtkFormat(Format):
    """Reads every level of a project, and writes a pack as one project."""

    suffixes, keeps = (".ldtk",), ("solution", "metrics")
    is_streamed, is_one_file, can_finish_again = False, True, True

    def __init__(self, file: BinaryIO, path: Path) -> None:
        super().__init__(file, path)
        self._editor: ProjectEditor | None = None
        self._asked = path

    @classmethod
    def recognises(cls, problem: Problem, source: LevelFile) -> bool:
        return source.suffix in (".ldtk", ".ldtkl")

    @classmethod
    def read(cls, problem: Problem, source: LevelFile) -> Iterator[Entry]:
        return read_ldtk(problem, source.path)

    @classmethod
    def left_behind(cls, path: Path, entries: Sequence[Entry]) -> str:
        return "a project's definitions, its other layers and entities, or its fields"

    @classmethod
    def check_room(cls, problem: Problem, count: int, size: Size) -> None:
        if count > MAX_LEVELS:
            raise InputError(f"an LDtk project takes up to {MAX_LEVELS:,} levels; got {count:,}")

    @classmethod
    def check_target(cls, problem: Problem, path: Path) -> None:
        if editor := _users_project(problem, path):
            check_copy_may_replace(editor.project.path, path)
            with errors_in(editor.project.path), damage_as_error("LDtk"):
                for level in editor.project.listed_levels():
                    editor.project.whole_level(level)
                editor.project.check_text()

    @classmethod
    def kept_levels(cls, problem: Problem, path: Path) -> list[Level]:
        if not (editor := _users_project(problem, path)) or not editor.project.listed_levels():
            return []
        return [each.level for each in read_ldtk(problem, editor.project.path) if each.level]

    def add(self, level: Level) -> None:
        self._editor = self._editor or self._open(level)
        with errors_in(self._editor.project.path), damage_as_error("LDtk"):
            self._editor.add(level, self.path)

    def finish(self) -> None:
        if self._editor:
            project = self._editor.project
            with errors_in(project.path), damage_as_error("LDtk"):
                data = self._editor.saved_as(self.path)
            is_copy = not (project.is_untouched_pack or is_same_file(project.path, self.path))
            self.file.write(marked_as_copy(data) if is_copy else data)

    def conclude(self, *, is_saved: bool) -> None:
        if editor := self._editor:
            self._editor = None
            editor.saver.remove_unlisted()
            if is_saved and self.path == self._asked and self.old_files:
                remove_unlisted(self.old_files, self.path)
            if is_saved:
                editor.report(self.path)

    def _open(self, first: Level) -> ProjectEditor:
        if not (editor := _users_project(first.problem, self.path)):
            project = definitions.new_project(first.problem, self.path, first.rows)
            editor = ProjectEditor(first.problem, project, self.path.parent, is_ours=True)
        with suppress(InputError):
            self.old_files = Snapshot(files_listed_by(self.path) - editor.project.level_files())
        return editor


def _users_project(problem: Problem, out: Path) -> ProjectEditor | None:
    """Opens the template; or the project at `out`, if replacing it would lose work done in LDtk."""
    path = problem.tile_mapping.template
    path = path if path and path.suffix.lower() == ".ldtk" else None
    rooms = project_of(rooms_of(problem))
    if rooms and path and not is_same_file(rooms, path):
        raise InputError(f"the rooms need the definitions of {rooms}, so drop --template")
    is_for_rooms, path = rooms and not (path or is_same_file(rooms, out)), path or rooms
    if not path and not (out.is_file() and b'"defs"' in out.read_bytes()):
        return None
    with errors_in(path or out), damage_as_error("LDtk"):
        project = Project(path or out)
        if not path and project.is_untouched_pack:
            return None
        project.check_version()
        for world in project.worlds if is_for_rooms else ():  # a pack has only the new levels
            world["levels"].clear()
        return ProjectEditor(problem, project, out.parent)


def level_uids(path: Path) -> list[int]:
    """Returns the uid of each level of a project. It stays when LDtk adds or moves levels."""
    with errors_in(path), damage_as_error("LDtk"):
        return [each["uid"] for each in Project(path).listed_levels()]


def save_edits(problem: Problem, path: Path, edits: Mapping[int, Level], out: Path) -> Path:
    """Saves the project at `path` as `out`, with `edits` in place of its levels, by their uid.

    Returns where it is. Raises InputError if `out` is another project of the user's.
    """
    claim = Claim(out, force=True)
    check_copy_may_replace(path, out)
    with errors_in(path), damage_as_error("LDtk"):
        editor = ProjectEditor(problem, Project(path), out.parent)
        for uid, level in edits.items():
            editor.change(uid, level)
        place = claim.write(editor.saved_as)
    editor.report(place)
    return place
