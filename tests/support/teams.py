"""Random task files with copied ids, sums, prose and loops, in which every `needs` is right."""

import random
import re
from dataclasses import dataclass, field

HEAD = '''
from strands import tool
from strands_patterns import Role, Turn, says
from strands_testkit import call

def tools(role):
    def look(item: str) -> str:
        """Look an item up."""
    def pay(amount: int) -> str:
        """Pay a sum."""
    return [tool(name=f"look_{role}")(look), tool(name=f"pay_{role}")(pay)]
'''
NAMES = "yew", "ash", "oak", "elm", "fir"
WORDS = re.findall(r"\w+", "the river rose after rain and a mill wheel turned as geese went by")


@dataclass
class Team:
    needs: dict = field(default_factory=dict)
    turns: list = field(default_factory=list)
    when: dict = field(default_factory=dict)
    marks: list = field(default_factory=list)
    """For each turn, a text for each step that must keep its place: a sum, or written work."""
    ids: list = field(default_factory=list)
    edges: set = field(default_factory=set)
    """The (role, need) pairs along which a value or a piece of work passes within one turn."""
    has_loop: bool = False

    def source(self, *, cut=None, shuffle=None, more=""):
        """`more` is added to each report that the example has."""
        names = list(self.needs)
        if shuffle is not None:
            random.Random(shuffle).shuffle(names)
        roles = [
            f"Role({name!r}, 'You are the {name}.', tools({name!r}), "
            f"{[n for n in self.needs[name] if (name, n) != cut]}, when={self.when.get(name)})"
            for name in names
        ]
        return (
            f"{HEAD}\nMORE = {more!r}\nROLES = [{', '.join(roles)}]\n"
            f"CASES = {{'c': [{', '.join(self.turns)}]}}\nEFFECTS = {[f'pay_{n}' for n in names]}\n"
        )

    @property
    def has_report(self):
        return "MORE" in "".join(self.turns)


def random_team(seed):
    rng, team = random.Random(seed), Team()
    names = rng.sample(NAMES, rng.randint(2, 4))
    # Each needs the one before it, so that a DAG keeps the order, and perhaps some others.
    for n, name in enumerate(names):
        team.needs[name] = [m for m in names[:n] if m == names[n - 1] or rng.random() < 0.5]
    writer = checker = None
    if rng.random() < 0.4:
        at = rng.randrange(len(names) - 1)
        writer, checker, team.has_loop = names[at], names[at + 1], True
        team.needs[writer].append(checker)
        if rng.random() < 0.6:
            team.when[writer] = f"lambda reports: 'Fine' not in reports[{checker!r}]"
    known = []

    def new(kind):
        team.ids.append(value := f"{kind}-{len(team.ids) + 100}")
        return value

    def prose(opening="Well"):
        marks.append(text := f"{opening}, {' '.join(rng.choices(WORDS, k=rng.choice([9, 60])))}.")
        return text

    for _ in range(rng.randint(1, 2)):
        known.append((None, asked := new("asked")))
        steps, marks, start = [], [], len(known)
        for name in (name for name in names if name != checker):
            before = {need for need in team.needs[name] if need != checker or name != writer}
            kind = (
                "loop"
                if name == writer
                else rng.choice(["look", "items", "report", "sum", "prose"])
            )
            if kind == "loop":
                for verdict in [*["Redo"] * rng.randint(0, 2), "Fine"]:
                    steps += [
                        f"says({writer!r}, {prose()!r})",
                        f"says({checker!r}, {prose(verdict)!r})",
                    ]
            elif kind == "prose":
                steps.append(f"says({name!r}, {prose()!r})")
            elif kind == "sum":
                marks.append(str(amount := rng.randrange(10**5, 10**6)))
                steps.append(f"call('pay_{name}', amount={amount}).returns('Paid.')")
            else:
                usable = [pair for pair in known if pair[0] in (None, name, *before)]
                used = rng.sample(usable, min(len(usable), 2 if kind == "items" else 1))
                found = [new("found") for _ in used]
                calls = [
                    f"call('look_{name}', item={item!r}).returns('It is {value}.')"
                    for (_, item), value in zip(used, found, strict=True)
                ]
                steps.append(f"[{', '.join(calls)}]")
                steps += [f"says({name!r}, 'It came to {found[0]}.' + MORE)"] * (kind == "report")
                before = {pair[0] for pair in used if pair in known[start:]}
                known += [(name, value) for value in found]
            team.edges |= {
                (name, need)
                for need in before
                if need in team.needs[name][-1:] or kind not in ("sum", "prose", "loop")
            }
        team.marks.append(marks)
        last = writer if names[-1] == checker else names[-1]  # In a Graph it gives the reply.
        told = [pair for pair in known[start - 1 :] if pair[0] in (None, last, *team.needs[last])]
        reply = f"So, {rng.choice(told)[1]}."
        team.turns.append(f"Turn('Please see to {asked}.', {', '.join(steps)}, {reply!r})")
    return team


def forked_task(rng, *sizes):
    """Its cases have one message. A look-up then gives each its own items and last role."""
    finder, reader, *enders = rng.sample(NAMES, 4)
    each = rf"lambda r: re.findall(r'DOC-\d+', r[{finder!r}])" if rng.random() < 0.5 else None
    roles = [
        f"Role({finder!r}, 'You find.', tools({finder!r}))",
        f"Role({reader!r}, 'You read.', tools({reader!r}), [{finder!r}], each={each})",
        *(f"Role({n!r}, 'You end.', tools({n!r}), [{reader!r}, {finder!r}])" for n in enders),
    ]
    cases = []
    for ender, size in zip(enders, sizes, strict=True):
        items = [f"DOC-{size}{n}" for n in range(size)]
        reads = (f"call('look_{reader}', item={item!r}).returns('Fine.')" for item in items)
        cases.append(
            f"'c{size}': Turn('See to BOX-1.', "
            f"call('look_{finder}', item='BOX-1').returns('FORK {' '.join(items)}'), "
            f"[{', '.join(reads)}], "
            f"call('look_{ender}', item={items[0]!r}).returns('Ok.'), 'Done.')"
        )
    return f"import re\n{HEAD}\nROLES = [{', '.join(roles)}]\nCASES = {{{', '.join(cases)}}}\n"
