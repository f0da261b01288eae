"""What episodes of Gloamdeep add up to."""

from dataclasses import dataclass

from flappy.tasks.scores import FLAWLESS, Returns


@dataclass(frozen=True)
class Gates(Returns):
    """An evaluation whose score is the gates passed."""

    steep: "Gates | None" = None  # a second trial on harder courses, if this one had no death

    kind = int

    @property
    def pipes_per_death(self) -> float | None:
        return sum(self.scores) / self.deaths if self.deaths else None

    @property
    def rank(self) -> float:
        """Gates and pickups per death, over one trial or both. No deaths ranks above one death."""
        if self.flawless:
            return FLAWLESS
        own = (sum(self.scores) + self.tallies.get("pickups", 0)) / (self.deaths or 0.5)
        return own + (self.steep.rank if self.steep else 0)

    def metrics(self) -> dict[str, float]:
        per_death = sum(self.scores) / max(self.deaths, 1)
        return {"eval_pipes_per_death": per_death, "eval_deaths": self.deaths}

    def __str__(self) -> str:
        episodes, gates = len(self.scores), sum(self.scores)
        offered = self.tallies.get("pickups_offered")
        taken = (
            f", taking {self.tallies['pickups'] / offered:.0%} of the pickups" if offered else ""
        )
        if self.flawless:
            return "it is immortal: no state that it can reach, on any course, is fatal"
        if self.steep:
            harder = f"{self.steep.deaths} in {sum(self.steep.scores):,} on steep courses"
            return f"no death in {gates:,} gates{taken}, and {harder}"
        if not self.deaths:
            return f"no death in {gates:,} gates{taken} ({episodes} episodes, all capped)"
        return (
            f"{self.pipes_per_death:,.1f} gates per death{taken}"
            f" ({gates:,} gates; {self.deaths} of {episodes} episodes died, the rest were capped)"
        )
