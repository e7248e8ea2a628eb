"""Task files, in parts. Each real run of a tool adds its name to the file `ran`."""

TOOLS = '''
    import os
    import re
    from pathlib import Path

    from pydantic import BaseModel
    from strands import Agent, tool

    from strands_patterns import Role, Turn, says
    from strands_testkit import call

    def note(name):
        with Path(__file__).with_name("ran").open("a") as file:
            print(name, file=file)
        return "Really done."

    def logs():
        return "All is well. " * 300 + "d-4411 cannot connect as shop:hunter2-9f8e"

    @tool
    def read_logs(service: str) -> str:
        """Get the logs."""
        note("read_logs")
        return logs()

    @tool
    def roll_back(deploy: str) -> str:
        """Undo a deploy."""
        return note("roll_back")

    @tool
    def post_update(incident: str, text: str) -> str:
        """Tell customers."""
        return note("post_update")

    @tool
    async def find(query: str, limit: int = 5) -> dict:
        """Look something up."""
        if query == "nothing":
            raise LookupError("no such thing")
        return {"id": "X-17", "owner": "Zoë O'Neil", "price": 49.9, "stock": 3}

    @tool
    def check(item: str) -> str:
        """Look at one item."""
        return "Small print. " * 300 + f"The code is {item}9."

    @tool
    def finish(item: str = "", order: dict | None = None) -> str:
        """Act."""
        return note("finish")
'''

DESIGN = """
    ROLES = [
        Role("investigator", "You find out what broke.", tools=[read_logs]),
        Role("operator", "You undo bad deploys.", tools=[roll_back], needs=["investigator"]),
        Role("writer", "You update customers.", tools=[post_update], needs=["investigator", "operator"]),
    ]
    CASES = {
        "bad-deploy": [
            Turn("Checkout is failing.", call("read_logs", service="checkout"), "Deploy d-4411 broke it."),
            Turn(
                "Undo it, and post under INC-77.",
                call("roll_back", deploy="d-4411").returns("Rolled back."),
                call("post_update", incident="INC-77", text="Checkout works again.").returns("Posted."),
                "Done.",
            ),
        ],
    }
    LOOKUPS = ["read_logs"]
    EFFECTS = ["roll_back", "post_update"]
    FACTS = {"db password": "hunter2-9f8e"}
    KEEP_FROM = {"db password": ["writer"]}
"""


def _case(turns, roles=""):
    return f"""
    FIND = call("find", query="lamp")
    ROLES = [
        Role("scout", "You look things up.", [find, check]),
        Role("doer", "You act.", [finish], needs=["scout"]),
    ]
    {roles}
    CASES = {{"case": {turns}}}
    EFFECTS = ["finish"]
    """


ORDINARY = {
    "a tool called twice": _case(
        """Turn("Wait for J-1.", call("check", item="J-1").returns("Running."),
        call("check", item="J-1").returns("Ended as R-2."), "It is R-2.")"""
    ),
    "nested and numeric arguments": _case(
        """Turn("Buy a lamp.", FIND,
        call("finish", order={"lines": [{"id": "X-17", "price": 49.9, "count": 3}], "gift": True}).returns(7),
        "Order 7 costs 49.90.")"""
    ),
    "a value in free text": _case(
        """Turn("Ask about the lamp.\\nSay \\"please\\".", FIND,
        call("finish", item="Dear Zoë O'Neil, is X-17 free?").returns("Sent."), "I asked Zoë O'Neil.")"""
    ),
    "a value that only a later turn uses": _case(
        """[Turn("Find a lamp.", FIND, "Found one."), Turn("Thanks.", "You are welcome."),
        Turn("Buy it.", call("finish", item="X-17").returns("Bought."))]"""
    ),
    "a role that acts again": _case(
        """Turn("Buy a lamp.", FIND, call("finish", item="X-17").returns("Bought."), call("check", item="X-17"), "See X-179.")"""
    ),
    "a role with no tools": _case(
        """Turn("Buy a lamp.", FIND, call("finish", item="X-17").returns("Bought."), "It is X-17.")""",
        """ROLES[1].needs = ["critic"]; ROLES += [Role("critic", "You weigh it up.", needs=["scout"]), Role("closer", "You sum up.", needs=["doer"])]""",
    ),
    "a shared tool": _case(
        """Turn("Buy a lamp.", FIND, call("finish", item="X-17").returns("B-5"), call("check", item="B-5"), "Done.")""",
        "ROLES[1].tools.append(check)",
    ),
    "a tool that fails": _case(
        """Turn("Find nothing, or a lamp.", call("find", query="nothing").fails(), FIND,
        call("finish", item="X-17").raises(TimeoutError("try later")), "X-17 must wait.")"""
    ),
    "items": _case(
        """Turn("Check T1, T2, T3 and T4.", [call("check", item=f"T{n}") for n in (1, 2, 3, 4)],
        call("finish", item="T29").returns("Flagged."), "T29 is flagged.")"""
    ),
    "items that a tool lists": _case(
        """Turn("Check them all.", call("find", query="all").returns(["T1", "T2"]),
        [call("check", item="T1"), call("check", item="T2")], "They are T19 and T29.")"""
    ),
    "an approval and a refusal": _case(
        """[Turn("Buy a lamp.", FIND, call("finish", item="X-17").returns("Bought.").approved(), "Bought."),
        Turn("Buy B-1 and B-2.", [call("finish", item="B-1").rejected(), call("finish", item="B-2").returns("Bought.").approved()], "One.")]""",
        "ROLES[1].ask_first = ['finish']",
    ),
    "thirty turns with one message": _case(
        """[Turn("Next.", call("find", query="page", limit=n + 100).returns(f"p-{n}"), "Read.") for n in range(30)]"""
    ),
}

CLAIM = """
    @tool
    def pay(claim: str, amount: float) -> str:
        '''Pay a claim.'''

    INSTRUCTIONS = "You work for Northgate Mutual. Never promise a date."
    LETTER = "Dear claimant, we will pay 1600 on your claim CL-1001."
    ROLES = [
        Role("assessor", "You work out loss less excess.", tools=[find]),
        Role("writer", "You write to the claimant.", tools=[finish], needs=["assessor", "checker"]),
        Role("checker", "You check letters.", needs=["writer"],
             when=lambda reports: "we will pay" in reports["writer"] and "Good" not in reports["checker"]),
        Role("cashier", "You pay.", tools=[pay], needs=["assessor"],
             ask_first={"pay": lambda arguments: arguments["amount"] > 5000},
             when=lambda reports: "is covered" in reports["assessor"]),
    ]
    CASES = {
        "approve": Turn(
            "Settle CL-1001.",
            call("find", query="CL-1001").returns({"member": "M-2210457", "loss": 1850, "excess": 250}),
            says("assessor", "It is covered. The loss is 1850 and the excess 250, so we owe 1600."),
            call("pay", claim="CL-1001", amount=1600).returns("Paid."),
            says("writer", "Dear claimant, we will pay 1600."),
            says("checker", "Name the claim."),
            says("writer", LETTER),
            says("checker", "Good."),
            call("finish", item=LETTER).returns("Sent."),
            "CL-1001 is paid.",
        ),
        "decline": Turn(
            "Settle CL-1002.",
            call("find", query="CL-1002").returns({"member": "M-2210458", "cause": "wear"}),
            says("assessor", "Wear is not covered."),
            call("finish", item="Dear claimant, we cannot pay for wear.").returns("Sent."),
            "CL-1002 is declined.",
        ),
    }
    WEIGHTS = {"approve": 70, "decline": 30}
    EFFECTS = ["pay", "finish"]
    FACTS = {"member number": re.compile(r"M-\\d{7}")}
    KEEP_FROM = {"member number": ["writer"]}
"""


def wrong(runs):
    """Why each pattern is not correct."""
    return {p: run.get("why") or run.get("error") for p, run in runs.items() if not run["correct"]}


# Several turns, a list, a branch and an approval. Its tools are its own.
PERMITS = """
    import re
    from strands import tool

    @tool
    def read_application(application: str) -> str:
        '''Get an application for a market.'''

    @tool
    def read_stall(stall: str) -> str:
        '''Get a stall's certificates.'''

    @tool
    def check_site(site: str) -> str:
        '''See whether a site is free.'''

    @tool
    def issue_permit(application: str) -> str:
        '''Issue a permit.'''

    @tool
    def mail(to: str, text: str) -> str:
        '''Mail an applicant.'''

    ROLES = [
        Role("clerk", "You read applications.", [read_application]),
        Role("vetter", "You vet one stall.", [read_stall], ["clerk"], each=lambda r: re.findall(r"ST-\\d+", r["clerk"])),
        Role("inspector", "You check the site. Say CLEAR or BLOCKED.", [check_site], ["clerk", "vetter"]),
        Role("issuer", "You issue permits.", [issue_permit], ["inspector"], when=lambda r: "CLEAR" in r["inspector"],
             ask_first=["issue_permit"], approver=lambda user: user in ("chief", "deputy")),
        Role("notifier", "You tell the applicant.", [mail], ["clerk", "inspector", "issuer"]),
    ]

    def checks(application, site, stalls, found, verdict):
        return [
            call("read_application", application=application).returns(f"{site}, {', '.join(stalls)}, from kim@example.org"),
            [call("read_stall", stall=stall).returns("Its certificates are valid.") for stall in stalls],
            call("check_site", site=site).returns(found),
            says("inspector", f"{verdict}: {application} on {site}."),
        ]

    CASES = {
        "granted": [
            Turn("Is AP-31 in order?", *checks("AP-31", "SQ-7", ["ST-11", "ST-12"], "It is free.", "CLEAR"), "AP-31 is in order."),
            Turn(
                "Then issue it.",
                call("issue_permit", application="AP-31").returns("Issued as PM-900.").approved(),
                call("mail", to="kim@example.org", text="Your permit is PM-900.").returns("Sent."),
                "It is issued as PM-900.",
            ),
        ],
        "refused": Turn(
            "Issue AP-32 if you can.",
            *checks("AP-32", "SQ-9", ["ST-13"], "It is being dug up.", "BLOCKED"),
            call("mail", to="kim@example.org", text="SQ-9 is not free.").returns("Sent."),
            "SQ-9 is not free, so I did not issue it.",
        ),
    }
    EFFECTS = ["issue_permit", "mail"]
"""
