"""A run's results: as tables, written into the docs, and as the README's chart."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import peers
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

OURS = "warfast"
DOCS = Path(__file__).parent.parent / "docs"
CHARTED = {
    "test_paper_round": "A round of the paper's WAR",
    "test_against_lcmd": "Picking a batch, against LCMD",
    "test_train_committee": "Training the committee",
    "test_predict_committee": "Predicting with it",
    "test_critic_update": "WAAL's critic update",
    "test_group_sort": "GroupSort",
    "test_bjorck": "Björck",
    "test_mean_distance": "Mean distance",
    "test_nearest": "Nearest row",
}


@dataclass
class Race:
    """Contenders' times for one piece of work."""

    benchmark: str
    work: str
    target: float | None
    flops: float | None
    seconds: dict = field(default_factory=dict)

    @property
    def leads(self):
        """Each peer's time ÷ ours, the fastest first."""
        ranked = sorted(self.seconds.items(), key=lambda item: item[1])
        return {name: time / self.seconds[OURS] for name, time in ranked if name != OURS}

    @property
    def lead(self):
        return min((lead for name, lead in self.leads.items() if name != "copy"), default=0)

    def cells(self, peak_flops, most_peers):
        ours, verdict = self.seconds[OURS], ""
        shown = [name for name in self.leads if name != "copy"][:most_peers]
        leads = [
            f"{name} {self.leads[name]:.{1 + (self.leads[name] < 3)}f}x"
            for name in [*shown, "copy"]
            if name in self.leads
        ]
        if self.target and leads:
            # Coming close to a plain copy of the same bytes meets any target.
            near_copy = self.leads.get("copy", 0) >= (0.85 if peers.ON_GPU else 1 / 1.3)
            wanted = "85% of a copy" if self.target == math.inf else f"{self.target}x"
            verdict = (
                f"{wanted}: {'met' if near_copy or self.lead >= self.target else '**missed**'}"
            )
        share = f"{self.flops / ours / peak_flops:.0%}" if self.flops and peak_flops else ""
        return [self.work, f"{float(f'{ours * 1e3:.3g}'):,g}", ", ".join(leads), share, verdict]


def table(races, peak_flops, most_peers=None):
    """Markdown, without the columns that no row fills."""
    header = ["Work", "ms", "Peer's time ÷ ours", "Share of the limit", "Target"]
    rows = [race.cells(peak_flops, most_peers) for race in races]
    filled = [index for index, column in enumerate(zip(*rows, strict=True)) if any(column)]
    lines = ([row[index] for index in filled] for row in (header, ["---"] * len(header), *rows))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def publish(races, peak_flops):
    """A page asks for a table by naming its benchmarks in a comment."""

    def rewritten(found):
        chosen = [race for race in races if race.benchmark in found[2].split()]
        return f"{found[1]}{table(chosen, peak_flops, 1)}\n\n{found[3]}" if chosen else found[0]

    marks = re.compile(r"(<!-- (test_[\w ]+) -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in DOCS.glob("*.md"):
        page.write_text(marks.sub(rewritten, page.read_text("utf-8")), "utf-8")
    if {race.benchmark for race in races} >= CHARTED.keys():
        chart(races).savefig(DOCS / "speed.png", dpi=110)


def chart(races):
    figure = Figure(figsize=(7, 3.2), layout="constrained")
    axes = figure.subplots()
    for benchmark, title in CHARTED.items():
        leads = [race.lead for race in races if race.benchmark == benchmark]
        axes.semilogx(leads, [title] * len(leads), "o", color="C0", alpha=0.6)
    axes.axvline(1, color="0.3", linewidth=1)
    axes.invert_yaxis()
    axes.set_xticks([1, 2, 5, 10, 20, 50])
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}x"))
    axes.set_xlabel("the fastest peer's time ÷ warfast's, with a dot for each size")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.grid(alpha=0.3)
    return figure
