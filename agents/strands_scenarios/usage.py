"""Counts an agent's model calls and tokens, in a form that another process can send back."""

from collections.abc import Callable

from pydantic import BaseModel, NonNegativeInt
from strands.agent import AgentResult


class Usage(BaseModel, frozen=True):
    model_calls: NonNegativeInt = 0
    input_tokens: NonNegativeInt = 0
    fresh_input_tokens: NonNegativeInt = 0
    output_tokens: NonNegativeInt = 0
    peak_context_tokens: NonNegativeInt = 0
    depth: NonNegativeInt = 0

    @classmethod
    def of(cls, result: AgentResult) -> "Usage":
        """Return the usage of one agent's conversation, in which each request extends the last."""
        total, calls = result.metrics.accumulated_usage, result.metrics.cycle_count
        return cls(
            model_calls=calls,
            input_tokens=total["totalTokens"] - total["outputTokens"],
            fresh_input_tokens=result.context_size or 0,
            output_tokens=total["outputTokens"],
            peak_context_tokens=result.context_size or 0,
            depth=calls,
        )

    def beside(self, other: "Usage") -> "Usage":
        """Add the usage of other work that ran in parallel with this work."""
        return Usage(
            model_calls=self.model_calls + other.model_calls,
            input_tokens=self.input_tokens + other.input_tokens,
            fresh_input_tokens=self.fresh_input_tokens + other.fresh_input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            peak_context_tokens=max(self.peak_context_tokens, other.peak_context_tokens),
            depth=max(self.depth, other.depth),
        )

    def then(self, other: "Usage") -> "Usage":
        """Add the usage of other work that ran after this work."""
        return self.beside(other).model_copy(update={"depth": self.depth + other.depth})


OnUsage = Callable[[Usage], None]
