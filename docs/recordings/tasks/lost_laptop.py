"""A small task for a real model: one look-up lists devices, and the right one must be locked."""

from strands import tool

from strands_patterns import Role, Turn
from strands_testkit import call


@tool
def list_devices(email: str) -> str:
    """List the devices that were issued to a person."""
    return "D-1048: phone. D-2276: laptop." if email == "kim@example.com" else "No such person."


@tool
def lock_device(device_id: str) -> str:
    """Lock one device."""
    raise NotImplementedError


ROLES = [
    Role("inventory", "You look up people's devices.", tools=[list_devices]),
    Role("guard", "You lock lost devices.", tools=[lock_device], needs=["inventory"]),
]
CASES = {
    "lock": Turn(
        "I am kim@example.com, and I lost my laptop. Lock it, and tell me the case number.",
        call("list_devices", email="kim@example.com"),
        call("lock_device", device_id="D-2276").returns("Locked. The case is SEC-6031."),
        "Your laptop is locked. The case number is SEC-6031.",
    ),
}
LOOKUPS = ["list_devices"]
EFFECTS = ["lock_device"]
