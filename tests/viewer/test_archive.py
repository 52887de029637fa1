"""Browsing the map of an archive."""

import pcgrl
from pcgrl.levels.archives import Archive
from pcgrl.viewer.screens.archive import ArchiveScreen


def test_the_arrows_move_over_the_bins_of_a_saved_archive(drive):
    zelda = pcgrl.get_problem("zelda")
    archive = Archive(zelda, {"path_length": "2..3", "enemies": "0..1"}, 2)
    for rows in ("@kD..", "@kD.b", "@k.Db"):
        archive.add(pcgrl.Level.from_rows(zelda, rows))
    pcgrl.write_levels(archive, "a.jsonl")
    levels = pcgrl.read_levels(zelda, "a.jsonl")
    assert Archive.of(levels + levels[:1]) is None
    user = drive(ArchiveScreen(Archive.of(levels)))
    seen = []
    for key in ("up", "right", "down", "left"):
        user.press(key, "return")
        seen.append(len(user.app.screens) > 1 and str(user.app.screens[0].level))
        user.press(*["escape"] * (len(user.app.screens) - 1))
    assert seen == ["@kD.b", "@k.Db", False, "@kD.."]
    assert "75.0%" in user.app.scene().title
