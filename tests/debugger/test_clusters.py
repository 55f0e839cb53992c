"""Failing tests and their causes, from real runs of pytest and unittest."""

import pytest

from rbforge_core.debugger.kit import cluster_failing_tests, triage_traceback
from tests.debugger.programs import PYTEST, log_of

SHOP = {
    "shop/prices.py": "def price(item):\n    return {}[item]\n",
    "shop/stock.py": "def count(item):\n    return {}[item]\n",
}
SUITE = SHOP | {
    "tests/test_shop.py": """
        import pytest
        from shop.prices import price
        from shop.stock import count

        @pytest.fixture
        def till():
            raise OSError("no till")

        @pytest.mark.parametrize("item", ["pear", "a - b", "c[0] d"])
        def test_price(item):
            print("FAILED to care\\nValueError: noise")
            price(item)

        class TestStock:
            def test_count(self):
                count("pear")

        def test_pay(till): ...
        def test_sum(): assert 1 + 1 == 3
        def test_fine(): ...
    """
}


def clusters(log):
    found = cluster_failing_tests.run(log)["clusters"]
    return {
        (each["exception"], (each["file"] or "").rpartition("/")[2]): sorted(each["tests"]) for each in found
    }


@pytest.mark.parametrize(
    "form",
    [
        "--tb=auto",
        "--tb=long -l",
        "--tb=short -q",
        "--tb=native",
        "--tb=line",
        "-vv --color=yes -rA",
        "-p xdist.plugin -n 1 -v",
    ],
)
def test_pytest_in_each_form(tmp_path, form):
    log = log_of(tmp_path, SUITE, *PYTEST, *form.split())
    named = "tests/test_shop.py::{}".format
    # The line form gives no place for an error in a fixture.
    fixture = "" if form == "--tb=line" else "test_shop.py"
    assert clusters(log) == {
        ("KeyError", "prices.py"): [named(f"test_price[{item}]") for item in ("a - b", "c[0] d", "pear")],
        ("KeyError", "stock.py"): [named("TestStock::test_count")],
        ("OSError", fixture): [named("test_pay")],
        ("AssertionError", "test_shop.py"): [named("test_sum")],
    }
    found = triage_traceback.run(log)
    assert (found["root_cause"]["count"], found["failing_test_count"]) == (3, 6)
    assert next(iter(found["suspect_files"])).endswith("shop/prices.py")


def test_with_no_tracebacks_the_summary_groups_them(tmp_path):
    found = cluster_failing_tests.run(log_of(tmp_path, SUITE, *PYTEST, "--tb=no", "-vv"))
    assert (found["clusters"][0]["exception"], found["clusters"][0]["count"]) == ("KeyError", 4)


@pytest.mark.parametrize("form", ["--tb=long", "--tb=line", "--tb=native"])
def test_a_syntax_error_that_the_summary_quotes(tmp_path, form):
    files = {"late.py": "def f():\nreturn 1\n", "test_it.py": "def test_it():\n    import late\n"}
    assert clusters(log_of(tmp_path, files, *PYTEST, form)) == {
        ("IndentationError", "late.py"): ["test_it.py::test_it"]
    }


def test_doctests(tmp_path):
    files = SHOP | {"menu.py": '"""\n>>> from shop.prices import price\n>>> price("pear")\n3\n"""\n'}
    log = log_of(tmp_path, files, *PYTEST, "--doctest-modules", "menu.py")
    assert clusters(log) == {("KeyError", "prices.py"): ["menu.py::menu"]}


def test_a_child_process_s_traceback_is_a_further_cause(tmp_path):
    test = "import subprocess, sys\ndef test_it():\n    subprocess.check_call([sys.executable, 'child.py'])\n"
    found = triage_traceback.run(log_of(tmp_path, {"child.py": "{}[1]", "test_it.py": test}, *PYTEST))
    assert found["top_exception"] == "CalledProcessError"
    assert [cause["exception"] for cause in found["other_causes"]] == ["KeyError"]


@pytest.mark.parametrize("flags", [[], ["-v", "-b", "--locals"]])
def test_unittest(tmp_path, flags):
    suite = '''
        import unittest
        from shop.prices import price

        class Shop(unittest.TestCase):
            def test_one(self):
                """Has a docstring."""
                price("pear")
            def test_each(self):
                for item in "ab":
                    with self.subTest(item=item):
                        price(item)
            def test_sum(self):
                self.assertEqual([1, 2], [1, 3])
            def test_fine(self): ...
    '''
    assert clusters(log_of(tmp_path, SHOP | {"test_shop.py": suite}, "-m", "unittest", *flags)) == {
        ("KeyError", "prices.py"): ["test_shop.Shop.test_each", "test_shop.Shop.test_one"],
        ("AssertionError", "test_shop.py"): ["test_shop.Shop.test_sum"],
    }
