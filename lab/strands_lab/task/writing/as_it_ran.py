"""What a draft keeps of its run beside the steps: the figures, and what each agent was shown."""

from collections import Counter

from strands_testkit.model.request import Json, tokens_in
from strands_testkit.model.steps import HANDOFF

from ...catalog import ONE_AGENT
from .cast import Cast
from .conversations import Conversation


def as_it_ran(conversation: Conversation, cast: Cast, earlier_turns: int) -> Json:
    visits = [visit for turn in conversation for visit in turn.visits]
    replies = [(call, call.reply) for visit in visits for call in visit.calls if call.reply]
    plain = [(call.last.tokens, tokens_in(reply.content)) for call, reply in replies]
    is_billed = all(call.input_tokens for call, _ in replies)
    billed = [(c.input_tokens, c.output_tokens) for c, _ in replies] if is_billed else plain
    callers = Counter(name for _, name in {(v.who, use.name) for v in visits for use in v.uses})
    agents: dict[str, Json] = {}
    for visit in visits:
        own = agents.setdefault(cast.names[visit.who], {"has": [], "called": [], "told": []})
        alone = {name for name, count in callers.items() if count == 1 and name in cast.specs}
        results = (use.result for use in visit.uses if use.name not in alone)
        more = {
            "has": [name for name in visit.setup.tools if name in cast.specs],
            "called": [use.name for use in visit.uses if use.name in alone],
            "told": [visit.setup.system_prompt.strip(), visit.asked, *results],
        }
        own |= {key: list(dict.fromkeys(filter(None, own[key] + more[key]))) for key in own}
    optional = {
        "model": (model := replies[0][0].model.get("model_id")),
        "from_turn": earlier_turns and earlier_turns + 1,
        "estimated": not is_billed or billed == plain or model == "offline",
        "lacks": next((why for visit in visits for why in visit.trace._unseen.values()), ""),
    }
    return {
        "nearest": _nearest(conversation),
        "model_calls": len(replies),
        "input_tokens": sum(sent for sent, _ in billed),
        "output_tokens": sum(written for _, written in billed),
        "peak_tokens": max(sent for sent, _ in billed),
        "at_four_characters": list(map(sum, zip(*plain, strict=True))),
        **{key: value for key, value in optional.items() if value},
        "agents": agents,
    }


def _nearest(conversation: Conversation) -> str:
    visits = [visit for turn in conversation for visit in turn.visits]
    if any(visit.delegating for visit in visits):
        return "agents-as-tools"
    if any(HANDOFF in visit.setup.tools for visit in visits):
        return "swarm"
    return ONE_AGENT if len({visit.who for visit in visits}) == 1 else "graph"
