"""`--max-drop`: chooses a mix that keeps the limit, and says what the samples can show of it."""

import math

from edgeq.compiler.quantizing.evaluator import Evaluator
from edgeq.compiler.quantizing.fastest import FastestMix
from edgeq.compiler.quantizing.job import Fetch, Indices, Job
from edgeq.compiler.quantizing.result import History
from edgeq.errors import EdgeqError
from edgeq.quantizer.bound import CONFIDENCE, Disagreements, Evidence
from edgeq.quantizer.calibration import Progress
from edgeq.quantizer.net import Net
from edgeq.quantizer.search import Trials, risk_after_search, smallest_mix
from edgeq.quantizer.spool import Spool
from edgeq.tasks import Classify, Labels

MOST_HELD_OUT = 5000
"""The most samples of --data that are held out to choose by."""
_FEWEST_HELD_OUT = 50


class DropLimit:
    def __init__(self, job: Job, points: float, held_out: Evaluator, has_validation: bool) -> None:
        if not 0 <= points < math.inf:
            raise EdgeqError(f"--max-drop is {points}. Give points, such as 1.5.")
        self._job, self._points, self._held_out = job, points, held_out
        self._has_validation = has_validation
        self._changes: Evidence = Disagreements(0, 0, held_out.samples)
        """What the held-out samples show of the model that is chosen so far."""
        if held_out.samples < _FEWEST_HELD_OUT:
            raise EdgeqError(
                f"--max-drop would rest on {held_out.samples} held-out samples, and takes no "
                f"fewer than {_FEWEST_HELD_OUT}. {self._needed()}"
            )

    def choose(
        self, samples: Spool, data: tuple[Fetch, Indices, Labels | None], progress: Progress
    ) -> Net:
        """`data` is the samples, those of them that are not held out, and the labels of all. The
        last of those screen the mixes, since the first ones calibrate them."""
        job, (fetch, learned, labels) = self._job, data
        screening = Evaluator(job, fetch, learned[-MOST_HELD_OUT:], labels, is_held_out=False)
        trials = Trials(samples, screening.probes(), screening.changes, self._held_out.changes)
        if job.board:
            mix = FastestMix(job, job.board, self._points, trials, progress).choose()
        else:
            mix = smallest_mix(job.source, job.recipe, self._points, trials, progress)
        if mix is None:
            raise EdgeqError(
                f"No mix of precisions stays within {self._points:g} points, even with every free "
                "layer in float. Raise --max-drop, or leave out the --layer options."
            )
        self._changes = mix.changes
        return mix.net

    def accepts(self, trained: Net) -> bool:
        """Whether the fine-tuned mix may take the chosen one's place: it has to be shown to keep
        the limit if that one was, and otherwise to measure within it."""
        changes = self._held_out.changes(trained)
        if self._changes.shows(self._points):
            is_accepted = changes.shows(self._points, risk_after_search(self._job.source))
        else:
            is_accepted = changes.drop <= self._points
        self._changes = changes if is_accepted else self._changes
        return is_accepted

    def explain(self, history: History) -> None:
        changes, points = self._changes, f"{self._points:g}"
        if changes.shows(self._points):
            history.notes.append(
                f"With {CONFIDENCE:.0%} confidence it keeps --max-drop {points} on data like the "
                f"{changes.samples:,} held-out samples."
            )
        else:
            history.warnings.append(
                f"{changes.samples:,} held-out samples cannot show that --max-drop {points} is "
                f"kept: on fresh data this model may lose up to {changes.bound():g} points. No "
                f"layer was left below 8 bits unless --layer says so. {self._needed()}"
            )

    def _needed(self) -> str:
        """Advice on the samples that would show the limit. Chance gains do not lower the number."""
        changes = self._changes.without_gain()
        least = Disagreements(0, 0, changes.samples).samples_to_show(self._points)
        if least is None:
            return "No number of samples shows that nothing is lost: give --max-drop above 0."
        count = changes.samples_to_show(self._points)
        if not isinstance(self._job.task, Classify):
            least = _FEWEST_HELD_OUT  # the bound for no change is that of a count of mistakes
            count = count if changes.samples >= least else None
        needed = max(count or least, _FEWEST_HELD_OUT)
        how_many = f"about {needed:,}" if count and count > least else f"at least {needed:,}"
        if self._has_validation or needed > MOST_HELD_OUT:
            return f"That needs {how_many} with --validation, or else a larger --max-drop."
        return f"That needs {how_many}: give {2 * needed:,} in --data, or a larger --max-drop."
