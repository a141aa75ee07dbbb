"""`/counts.csv`. No cell can be a formula or need quotes: device ids are checked when they arrive."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from irisedge_deploy.dashboard.database import open_for_reading
from irisedge_deploy.dashboard.queries import group_members, intervals_by_day
from irisedge_deploy.dashboard.selection import PageSelection
from irisedge_deploy.dashboard.totals import ALL_TIME_S, Level

HEADER = "start,device,female,male,undetermined\n"


def counts_csv(path: Path, selection: PageSelection) -> Iterator[str]:
    """One row for each kiosk and interval that had a visit. Without a period, all that is stored."""
    yield HEADER
    start, end = (selection.days.start, selection.days.end) if selection.has_period else (0, ALL_TIME_S)
    level, name = selection.scope
    with open_for_reading(path) as database:
        devices = {Level.KIOSK: [name], Level.GROUP: group_members(database, name)}.get(level)
        for rows in intervals_by_day(database, devices, start, end):
            stamps = {
                moment: datetime.fromtimestamp(moment, selection.tz).isoformat().replace("+00:00", "Z")
                for moment in {row[0] for row in rows}
            }
            yield "".join(f"{stamps[moment]},{','.join(map(str, cells))}\n" for moment, *cells in rows)
