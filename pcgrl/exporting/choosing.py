"""Chooses the kernels that make the levels of a task, as `generate` chooses its stages."""

from pcgrl.engine import Task
from pcgrl.engine.policy import AnyPolicy
from pcgrl.engine.starts import users_locks
from pcgrl.exporting.generator import Generator
from pcgrl.exporting.making.mender import mender
from pcgrl.exporting.making.pieces import laying_pieces
from pcgrl.exporting.making.planning import maker_of
from pcgrl.exporting.making.starts import kept_tiles, start_of
from pcgrl.generation.improve.designing import designer_for
from pcgrl.problems import portable as p
from pcgrl.problems.assembly.game import pieces_of
from pcgrl.problems.custom.styled import Styled
from pcgrl.problems.guiding.guide import Guidance


def generator_for(
    task: Task,
    policy: AnyPolicy | None = None,
    *,
    searches: bool = True,
    guidance: Guidance | None = None,
    fair: bool = False,
) -> Generator:
    """Returns the generator of `task`. Raises InputError if any part of it needs Python."""
    problem, metrics, asked = task.problem, task.metrics(), list(task.targets)
    referee, makers = p.referee_of(problem), []
    designer = designer_for(task, guidance) if searches else None
    kept, locks = kept_tiles(task), users_locks(task).copy()
    if designer and not hasattr(designer, "maker"):
        why = f"{problem.name} has a designer in plain Python, or one with added metrics"
        raise p.not_exportable(why, "export the game without what was added")
    if designer:
        start = None if getattr(designer, "draws_its_starts", False) else start_of(task)
        request = p.MakerRequest(
            p.goal_table(metrics, asked), kept, locks, start, referee, guidance
        )
        makers.append(designer.maker(request))  # type: ignore[attr-defined]
    if policy or not designer:
        makers.insert(0, maker_of(task, referee, policy, searches=searches and not designer))
    mend = mender(problem, locks) if fair else None
    if isinstance(problem, Styled):
        mend = problem.refusing_copies(mend)
    if pieces := pieces_of(problem):
        mend, places = laying_pieces(pieces.rooms, referee, locks, mend)
        makers = [each._replace(rooms=places) for each in makers]
    return Generator(problem, task.size, metrics, asked, referee, makers, mend)
