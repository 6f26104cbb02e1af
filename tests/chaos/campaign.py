"""Turn after turn of faults, each followed by a check of every row."""

import itertools
import random
from collections import Counter
from dataclasses import dataclass, field

from stream.rehearsal.weekend import TINY, generate_weekend
from tests.chaos.checker import SILVER, Checker
from tests.chaos.faults import FAULTS
from tests.chaos.rig import GROUPS, deployed
from tests.chaos.turn import Turn
from tests.support.rehearsal import serving

_FIRST_SESSION = 91_000
_FAULTS_A_TURN = 3


@dataclass
class Report:
    struck: Counter = field(default_factory=Counter)  # by family
    rows_compared: int = 0
    violations: list[str] = field(default_factory=list)


def shuffled_turns(rig, generator):
    """Lists of faults, for ever. Each fault that suits the rig comes once before any repeats."""
    suitable = [fault for fault in FAULTS if fault.suits(rig)]
    while True:
        deck = generator.sample(suitable, len(suitable))
        leads = [fault for fault in deck if fault.conducts]
        others = [fault for fault in deck if not fault.conducts]
        count = max(len(leads), -(-len(deck) // _FAULTS_A_TURN))
        yield from (others[turn::count] + leads[turn : turn + 1] for turn in range(count))


def run_campaign(folder, faults, seed, *, turns=None, with_silver=True, say=print, **servers):
    """Stops at the first violation, or once so many `faults` have struck.

    The seed fixes the faults and their order, but not how processes are scheduled.
    """
    generator, report = random.Random(seed), Report()
    *_, race = generate_weekend(size=TINY)
    keys = range(_FIRST_SESSION, _FIRST_SESSION + faults)
    with (
        serving([race.rekeyed(key, key) for key in keys]) as api,
        deployed(folder, api, **servers) as rig,
    ):
        checker, sessions = Checker(api, rig.never_archived), []
        for session, chosen in zip(keys, turns or shuffled_turns(rig, generator), strict=False):
            say(f"Session {session}: {'; '.join(fault.name for fault in chosen)}")
            sessions.append(session)
            struck = _play(Turn(rig, session, random.Random(generator.random())), chosen)
            report.struck.update(fault.family for fault in struck)
            report.violations += checker.session(session)
            if len(sessions) == 1:
                report.violations += checker.calendar()
            if report.violations or report.struck.total() >= faults:
                break
        report.rows_compared = checker.rows_compared
        # Once more, with all at rest: a later fault may have harmed an earlier session.
        for group in GROUPS:
            rig.dismiss(group)
        lasting = itertools.chain(checker.calendar(), *map(checker.session, sessions))
        report.violations += [f"At rest. {violation}" for violation in lasting]
        if with_silver and not report.violations:
            rig.run("build", "--select", " ".join(SILVER))
            report.violations += checker.silver(sessions)
        if rig.mentions("Traceback"):
            report.violations.append(f"A command showed a traceback: see {folder}/commands.log")
    return report


def _play(turn, faults):
    """Returns those that struck. The rest are withdrawn, so that the check meets none."""
    rig = turn.rig
    proofs = [fault.inject(turn) for fault in faults]
    if not turn.has_begun:
        turn.backfill()
    rig.settle()
    struck = [fault for fault, proof in zip(faults, proofs, strict=True) if not proof or proof()]
    for trap in rig.traps.iterdir():
        trap.unlink(missing_ok=True)
    for proxy in filter(None, (rig.s3_proxy, rig.bigquery_proxy)):
        proxy.faults.clear()
    rig.api.rehearsal.clear_faults()
    rig.api.rehearsal.forget_requests()
    return struck
