"""A replay as a table, and as a plot of what each rule costs and gives."""

from collections.abc import Sequence

from annotation.agreement.render import svg
from annotation.agreement.replay import Replay
from annotation.wording import count

HEADER = ("rule", "votes an item", "of all votes", "kept", "changed", "right", "alpha")
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 720, 380, 70, 590, 60, 320
_LINE = 14  # between two labels


def table_rows(replay: Replay) -> list[list[str | None]]:
    return [
        [
            each.name,
            f"{each.votes_per_item:.2f}",
            *(
                None if share is None else f"{share:.1%}"
                for share in (each.share_of_votes, each.kept, each.changed, each.accuracy)
            ),
            None if each.alpha is None else f"{each.alpha:.3f}",
        ]
        for each in replay.rules
    ]


def render_plot(replays: Sequence[Replay]) -> str:
    """An SVG with a panel for each question."""
    return svg.stacked(_WIDTH, [(_HEIGHT, _panel(each)) for each in replays])


def _panel(replay: Replay) -> str:
    known = replay.rules[0].accuracy is not None
    shares = [100 * (each.accuracy or 0 if known else 1 - each.changed) for each in replay.rules]
    step = next(step for step in (1, 2, 5, 10, 20, 25) if max(shares) - min(shares) <= 4 * step)
    ticks = range(int(min(shares) // step) * step, min(int(max(shares) // step + 1) * step, 100) + 1, step)
    low, most = min(ticks[0], ticks[-1] - step), max(replay.raters, *(each.votes_per_item for each in replay.rules))

    def at(votes: float, share: float) -> tuple[float, float]:
        return _LEFT + (_RIGHT - _LEFT) * votes / most, _BOTTOM - (_BOTTOM - _TOP) * (share - low) / (ticks[-1] - low)

    gives = "Labels that are right" if known else "Labels that equal those of all votes"
    parts = [
        svg.text(
            _LEFT,
            22,
            f"{replay.question[:50]}: {count(replay.items, 'item')}, {replay.raters} raters",
            'font-weight="700"',
        ),
        svg.text(
            _LEFT, 42, f"{gives}, as the mean of {count(replay.draws, 'draw')}. Higher and further left is better."
        ),
        svg.text((_LEFT + _RIGHT) / 2, _BOTTOM + 42, "Votes an item", 'text-anchor="middle"'),
        *(
            svg.text(at(n, low)[0], _BOTTOM + 22, str(n), 'text-anchor="middle"')
            for n in range(0, int(most) + 1, int(most) // 10 + 1)
        ),
    ]
    for tick in ticks:
        y = at(0, tick)[1]
        parts += [
            f'<path d="M{_LEFT} {y:.0f}H{_RIGHT}" stroke="#ddd"/>',
            svg.text(_LEFT - 10, y + 4, f"{tick}%", 'text-anchor="end"'),
        ]
    parts.append(f'<path d="M{_LEFT} {at(0, shares[0])[1]:.1f}H{_RIGHT}" stroke="#888" stroke-dasharray="4 4"/>')
    placed: list[tuple[float, float]] = []
    for (x, y), name in sorted(
        ((at(e.votes_per_item, s), e.name) for e, s in zip(replay.rules, shares, strict=True)), reverse=True
    ):
        row = y - 8
        while any(0 <= other - x < 8 * len(name) + 10 and abs(row - taken) < _LINE for other, taken in placed):
            row += _LINE + 10
        placed.append((x, row))
        parts += [f'<circle cx="{x:.1f}" cy="{y:.1f}" r="5" fill="#36c"/>', svg.text(x + 7, row, name)]
    return "".join(parts)
