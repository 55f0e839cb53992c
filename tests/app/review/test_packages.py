import pytest

from rbforge_core.workspace import Workspace
from tests.app.driving import workbench
from tests.tools.making import forged, queued, run

pytestmark = pytest.mark.usefixtures("wheels")

UNKNOWN = {"body": "import units; return units.VERSION", "packages": ["acme-units"]}


def trusted():
    return [package.name for package in Workspace().packages().summaries() if package.trusted]


async def test_trusting_a_package_admits_the_tool_that_waited_for_it():
    forged(body="import tabulate; return tabulate.VERSION", status="review_queued")
    async with workbench(address="review:measure") as user:
        await user.sees("PACKAGE  NEW tabulate 1.0", "age unknown", "brings cell-width", "NEW cell-width 2.0")
        await user.press("T")
        await user.sees("Trust tabulate?")
        await user.confirm()
        await user.sees("Trusted tabulate. Now active: measure.", "Nothing waiting")
    assert run().result == "1.0"


async def test_a_tool_that_also_needs_approval_is_rehearsed_once_its_package_is_trusted():
    queued(**UNKNOWN)
    async with workbench(address="review:measure") as user:
        await user.sees("not well known, so not fetched", "T trusts acme-units")
        await user.confirm("T")
        await user.sees("acme-units 1.0", "trusted", 'returns  "1.0"')
    assert not run().ok


@pytest.mark.parametrize(("keys", "expected"), [((), []), (("T",), ["acme-units"])])
async def test_approving_installs_the_packages_and_trusts_them_only_if_that_is_ticked(keys, expected):
    queued(**UNKNOWN)
    async with workbench(address="review:measure") as user:
        await user.press("a")
        await user.sees("PACKAGE  NEW acme-units", "[ ] also trust acme-units")
        await user.confirm(*keys)
        await user.sees("Approved measure v1")
    assert run().result == "1.0"
    assert trusted() == expected


async def test_a_mistyped_name_is_marked_and_a_failed_install_approves_nothing():
    queued(packages=["reqeusts"])
    async with workbench(address="review:measure") as user:
        await user.sees("CLOSE TO requests")
        await user.confirm("a")
        await user.sees("REFUSED", "could not lock reqeusts")
    assert not run().ok
